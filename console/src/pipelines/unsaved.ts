import { Store } from "../lib/store";

/** Edits that are not saved, by pipeline. They outlast a visit to another screen. */
export const unsaved = new Store<ReadonlyMap<string, string>>(new Map());

export function setUnsaved(name: string, text: string | undefined) {
  const edits = new Map(unsaved.value);
  if (text === undefined) edits.delete(name);
  else edits.set(name, text);
  unsaved.set(edits);
}

addEventListener("beforeunload", (event) => {
  if (unsaved.value.size > 0) event.preventDefault();
});
