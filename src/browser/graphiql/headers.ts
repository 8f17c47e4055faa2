/** Makes a request's headers of what is typed or pasted under Headers. */
import { bearerSecretOf } from "../bearer.js";
import { findEditor } from "./editors.js";

/** Gives a message in their place where HTTP cannot carry one of them. */
export function readHeaders(typed: Record<string, string> = {}): Headers | string {
  const headers = new Headers();
  for (const [name, value] of Object.entries(typed)) {
    try {
      headers.append(name, value);
    } catch {
      return `The header '${name}' cannot be sent. HTTP takes only Latin letters, digits and plain punctuation there.`;
    }
  }
  // "Bearer KEY" may have been pasted where only the key belongs.
  const secret = bearerSecretOf(headers.get("authorization") ?? "");
  if (secret) headers.set("authorization", `Bearer ${secret}`);
  return headers;
}

/** Headers takes JSON, so a "Bearer KEY" that is pasted as all of its text is rewritten as that. */
export function acceptPastedKey(): void {
  const onPaste = (): void => {
    const editor = findEditor("request-headers");
    if (!editor) return;
    removeEventListener("paste", onPaste, true);
    editor.onDidPaste(() => {
      const secret = bearerSecretOf(editor.getValue());
      if (secret) editor.setValue(JSON.stringify({ authorization: `Bearer ${secret}` }, null, 2));
    });
  };
  // GraphiQL does not say when its editors are there, but by the first paste they are.
  addEventListener("paste", onPaste, true);
}
