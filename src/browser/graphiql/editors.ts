export interface Editor {
  getModel(): { uri: { path: string } } | null;
  getValue(): string;
  setValue(text: string): void;
  onDidPaste(listener: () => void): void;
}

declare global {
  /** Monaco's API, which GraphiQL publishes once it has started. */
  var __MONACO: { editor: { getEditors(): Editor[] } } | undefined;
}

/** One of GraphiQL's panes. There is none until a moment after the start. */
export function findEditor(name: "request-headers" | "response"): Editor | undefined {
  const editors = globalThis.__MONACO?.editor.getEditors();
  return editors?.find((editor) => editor.getModel()?.uri.path.endsWith(`${name}.json`));
}
