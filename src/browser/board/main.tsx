import { render } from "preact";
import { reloadWhenRestored } from "../tab-storage.js";
import { Clock } from "./views/age.js";
import { App } from "./views/app.js";

reloadWhenRestored();
render(
  <Clock>
    <App />
  </Clock>,
  document.body,
);
