// Uploads chosen or dropped files one at a time, each with its progress or the reason that it failed.

import { failureOf, uploadDocument } from "./api.js";
import { noteUpload } from "./documents.js";
import { byId, element, iconButton } from "./dom.js";
import { onDrop } from "./drop.js";
import { count, explain, size } from "./format.js";
import { showPanel } from "./panel.js";

/** @import { Info, StoredFile } from "./types.js" */

/** Long enough for a screen reader to say that a file was added. */
const ADDED_MS = 2500;

const add = byId("add", HTMLButtonElement);
const picker = byId("files", HTMLInputElement);

let limit = 0;
let queue = Promise.resolve();

/** @param {Info} info */
export function offerUploads({ admin, max_upload_bytes }) {
  add.hidden = !admin;
  limit = max_upload_bytes;
  byId("add-hint", HTMLElement).textContent =
    `PDF, Word, Excel, Markdown or text.\nChoose or drop, up to ${size(limit)} each.`;
}

export function chooseFiles() {
  picker.click();
}

/**
 * @param {File} file
 * @param {boolean} [isFolder]
 */
function enqueue(file, isFolder) {
  showPanel(true);
  const view = uploadRow(file.name);
  if (isFolder) view.fail("This is a folder. Add the files in it instead.");
  else if (file.size > limit) view.fail(`The file is over the limit of ${size(limit)}.`);
  else
    queue = queue.then(() =>
      uploadDocument(file, view.progress).then(view.done, (error) => view.fail(explain(failureOf(error)))),
    );
}

/** @param {string} name */
function uploadRow(name) {
  const status = element("span", { class: "file-detail" }, "Waiting…");
  const bar = element("progress", { value: "0", "aria-label": `Upload of ${name}` });
  const file = element("div", { class: "file" }, element("span", { class: "file-name" }, name), status, bar);
  const row = byId("uploads", HTMLElement).appendChild(element("li", { class: "upload" }, file));
  return {
    /** @param {number} share */
    progress(share) {
      const text = share < 1 ? "Uploading…" : "Reading…";
      // Writing the same words again would have them announced again.
      if (status.textContent !== text) status.textContent = text;
      if (share < 1) bar.value = share;
      else bar.removeAttribute("value");
    },
    /** @param {StoredFile} stored */
    done(stored) {
      bar.value = 1;
      status.textContent = `Added, with ${count(stored.passages, "passage")}`;
      noteUpload(stored);
      setTimeout(() => row.remove(), ADDED_MS);
    },
    /** @param {string} why */
    fail(why) {
      bar.remove();
      status.classList.add("problem");
      status.textContent = why;
      const dismiss = () => {
        row.remove();
        add.focus();
      };
      row.append(iconButton("close", `Dismiss the error for ${name}`, dismiss));
    },
  };
}

add.addEventListener("click", chooseFiles);
picker.addEventListener("change", () => {
  for (const file of picker.files ?? []) enqueue(file);
  // Otherwise choosing the same file again would not count as a change.
  picker.value = "";
});
onDrop(() => !add.hidden, enqueue);
