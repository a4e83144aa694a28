// Keyboard shortcuts.

/** @import { Editor } from "./editor.js" */
/** @import { Library } from "./library.js" */
/** @import { Viewer } from "./viewer.js" */

/**
 * @param {Library} library
 * @param {Editor} editor
 * @param {Viewer} viewer
 */
export function setUpKeys(library, editor, viewer) {
  /** @type {Record<string, () => void>} */
  const plain = {
    z: () => viewer.toggleZoom(),
    "+": () => viewer.zoomBy(1.5),
    "=": () => viewer.zoomBy(1.5),
    "-": () => viewer.zoomBy(1 / 1.5),
    "\\": () => viewer.peek(true),
    "[": () => library.open(library.neighbour(-1) ?? library.current),
    "]": () => library.open(library.neighbour(1) ?? library.current),
  };
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (event.target instanceof Element && event.target.closest("dialog, [type=number]")) return;
    // Ctrl with Alt is AltGr, which types brackets.
    if (!event.metaKey && !(event.ctrlKey && !event.altKey)) {
      if (library.current) plain[key]?.();
    } else if (key === "z") {
      event.preventDefault();
      if (event.shiftKey) editor.redo();
      else editor.undo();
    }
  });
  for (const end of ["keyup", "blur"]) addEventListener(end, () => viewer.peek(false));
}
