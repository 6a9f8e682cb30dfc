// A Bert2trans reply with the words that the model copied marked, and the legend that turns the marking off and on.

import { element } from "./dom.js";

/** @import { Mark } from "./markdown-inline.js" */
/** @import { Reply } from "./types.js" */

const CITATION = /(?<= )\[(\d{1,3})\]/;

/**
 * The reply is not read as Markdown, since a `*` or `_` in it is part of what was copied.
 * @param {Reply} reply Keeps the reader's choice, which so outlasts a reload.
 * @param {Mark} mark
 */
export function copiedView(reply, mark) {
  if (!reply.record?.copied) return undefined;
  // The server counts code points, and a string's own indexes do not.
  const characters = [...reply.record.reply];
  const line = element("p");
  let at = 0;
  for (const [start, end] of reply.record.copied) {
    const words = element("mark", { class: "copied" }, characters.slice(start, end).join(""));
    line.append(...cited(characters.slice(at, start).join(""), mark), words);
    at = end;
  }
  line.append(...cited(characters.slice(at).join(""), mark));
  return { line, legend: legend(reply, line) };
}

/**
 * @param {string} text
 * @param {Mark} mark
 */
function cited(text, mark) {
  return text.split(CITATION).map((part, index) => (index % 2 ? (mark(Number(part)) ?? `[${part}]`) : part));
}

/**
 * @param {Reply} reply
 * @param {HTMLElement} line
 */
function legend(reply, line) {
  const box = Object.assign(element("input", { type: "checkbox" }), { checked: !reply.unmarked });
  const apply = () => {
    reply.unmarked = !box.checked;
    line.classList.toggle("unmarked", reply.unmarked);
  };
  box.addEventListener("change", apply);
  apply();
  const sample = element("span", { class: "copied" }, "words copied");
  const meaning = element("span", {}, "Underline ", sample, " from the knowledge or the conversation");
  return element("label", { class: "legend" }, box, meaning);
}
