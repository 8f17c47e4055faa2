import { render } from "preact";
import { Clock } from "./views/age.js";
import { App } from "./views/app.js";

render(
  <Clock>
    <App />
  </Clock>,
  document.body,
);
