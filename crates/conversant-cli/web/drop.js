// Takes files that are dropped anywhere on the page.

import { byId } from "./dom.js";

/**
 * @param {() => boolean} allowed
 * @param {(file: File, isFolder: boolean) => void} take
 */
export function onDrop(allowed, take) {
  const overlay = byId("drop", HTMLElement);
  // Each element that the pointer crosses reports entering and leaving, so they are counted.
  let depth = 0;

  /**
   * @param {"dragenter" | "dragleave" | "dragover" | "drop"} type
   * @param {(transfer: DataTransfer) => void} handle
   */
  const on = (type, handle) =>
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      // Also when files are not allowed: the browser would leave the page to show them.
      event.preventDefault();
      handle(event.dataTransfer);
      overlay.hidden = depth <= 0 || !allowed();
    });

  on("dragenter", () => depth++);
  on("dragleave", () => depth--);
  on("dragover", (transfer) => {
    transfer.dropEffect = allowed() ? "copy" : "none";
  });
  on("drop", (transfer) => {
    depth = 0;
    if (!allowed()) return;
    for (const item of transfer.items) {
      const file = item.getAsFile();
      if (file) take(file, item.webkitGetAsEntry()?.isDirectory ?? false);
    }
  });
}
