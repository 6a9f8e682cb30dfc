// The list of documents. It draws a page of rows at a time, so thousands of files stay quick.

import { failureOf, listDocuments, removeDocument } from "./api.js";
import { button, byId, confirmed, element, fill, icon, iconButton, notice } from "./dom.js";
import { count, explain, fileName } from "./format.js";

/** @import { StoredFile } from "./types.js" */

const PAGE = 100;
const FILTER_FROM = 8;

const list = byId("document-list", HTMLElement);
const filter = byId("filter", HTMLInputElement);
const more = byId("more", HTMLButtonElement);
const problem = byId("documents-problem", HTMLElement);
const total = byId("document-count", HTMLElement);

/** @type {StoredFile[]} */
let files = [];
let shown = PAGE;
let admin = false;
/** @type {(hasDocuments: boolean) => void} */
let onChange = () => {};

/**
 * @param {boolean} mayChange
 * @param {typeof onChange} listener
 */
export async function openDocuments(mayChange, listener) {
  admin = mayChange;
  onChange = listener;
  await load();
}

/**
 * Puts a new upload first, where it can be seen.
 * @param {StoredFile} file
 */
export function noteUpload(file) {
  update([file, ...files.filter((each) => each.path !== file.path)]);
}

async function load() {
  try {
    update(await listDocuments());
  } catch (error) {
    fill(problem, notice("error", explain(failureOf(error)), button("button", load, "Try again")));
    onChange(false);
  }
}

/** @param {StoredFile[]} latest */
function update(latest) {
  files = latest;
  fill(problem);
  total.textContent = files.length.toLocaleString("en");
  total.hidden = files.length === 0;
  filter.hidden = files.length < FILTER_FROM && filter.value === "";
  draw();
  onChange(files.some((file) => file.passages > 0));
}

function draw() {
  const wanted = filter.value.trim().toLowerCase();
  const matches = files.filter((file) => file.path.toLowerCase().includes(wanted));
  fill(list, ...matches.slice(0, shown).map(row));
  more.hidden = matches.length <= shown;
  byId("documents-note", HTMLElement).textContent = note(matches.length);
}

/** @param {number} matches */
function note(matches) {
  if (files.length === 0) return admin ? "No documents yet." : "No documents yet. An administrator can add some.";
  if (matches === 0) return "No document has that name.";
  return matches > shown ? `Showing ${shown.toLocaleString("en")} of ${count(matches, "file")}` : "";
}

/** @param {StoredFile} file */
function row({ path, passages, skipped }) {
  const name = fileName(path);
  // The nearest folder tells apart files of one name.
  const folder = path.startsWith("uploads/") ? "" : path.split(/[/\\]/).at(-2);
  const detail = skipped
    ? element("span", { class: "file-detail problem" }, `Skipped: ${skipped}`)
    : element("span", { class: "file-detail" }, count(passages, "passage"), folder && ` · ${folder}`);
  return element(
    "li",
    { class: "document", tabindex: "-1" },
    icon(skipped ? "alert" : "file"),
    element("div", { class: "file", title: path }, element("span", { class: "file-name" }, name), detail),
    admin && iconButton("trash", `Remove ${name}`, () => remove(path)),
  );
}

/** @param {string} path */
async function remove(path) {
  byId("remove-name", HTMLElement).textContent = fileName(path);
  if (!(await confirmed(byId("remove-dialog", HTMLDialogElement)))) return;
  const failure = await removeDocument(path).catch(failureOf);
  // A 404 means that someone else has removed it.
  if (failure && failure.status !== 404) {
    fill(problem, notice("error", `${fileName(path)} was not removed. ${explain(failure)}`));
    problem.scrollIntoView({ block: "nearest" });
    return;
  }
  update(files.filter((file) => file.path !== path));
  byId("documents-title", HTMLElement).focus();
}

filter.addEventListener("input", () => {
  shown = PAGE;
  draw();
});
more.addEventListener("click", () => {
  shown += PAGE;
  draw();
  list.querySelectorAll("li")[shown - PAGE]?.focus();
});
