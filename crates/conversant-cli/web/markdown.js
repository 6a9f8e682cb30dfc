// The blocks of a small Markdown: paragraphs, headings, lists, quotations and fenced code. HTML is only ever text.

import { element } from "./dom.js";
import { inline } from "./markdown-inline.js";

/** @import { Mark } from "./markdown-inline.js" */

const FENCE = /^(\s*)(`{3,}|~{3,})[^`]*$/;
const HEADING = /^#{1,6}\s+(.*)/;
const QUOTE = /^>(?: |$)/;
const ITEM = /^(\s*)(?:[-*+]|(\d{1,9})[.)])\s+(.*)/;

/**
 * @param {string} text
 * @param {Mark} mark
 */
export function markdown(text, mark) {
  const lines = text.split(/\r?\n/);
  const blocks = [];
  while (lines.length > 0) {
    const line = lines[0] ?? "";
    if (line.trim() === "") lines.shift();
    else if (FENCE.test(line)) blocks.push(code(lines));
    else if (QUOTE.test(line)) blocks.push(quotation(lines, mark));
    else if (ITEM.test(line)) blocks.push(list(lines, mark));
    // One level for all, below the page's own headings.
    else if (HEADING.test(line)) blocks.push(element("h4", {}, ...inline(take(lines).replace(HEADING, "$1"), mark)));
    else blocks.push(element("p", {}, ...inline([take(lines), ...takeWhile(lines, isProse)].join("\n"), mark)));
  }
  return blocks;
}

/** @param {string[]} lines */
function take(lines) {
  return lines.shift() ?? "";
}

/**
 * @param {string[]} lines
 * @param {(line: string) => boolean} test
 */
function takeWhile(lines, test) {
  const end = lines.findIndex((line) => !test(line));
  return lines.splice(0, end < 0 ? lines.length : end);
}

/** @param {string} line */
function isProse(line) {
  return line.trim() !== "" && ![FENCE, HEADING, QUOTE, ITEM].some((start) => start.test(line));
}

/**
 * @param {string[]} lines
 * @param {Mark} mark
 * @returns {HTMLElement}
 */
function quotation(lines, mark) {
  const quoted = takeWhile(lines, (line) => QUOTE.test(line)).map((line) => line.replace(QUOTE, ""));
  return element("blockquote", {}, ...markdown(quoted.join("\n"), mark));
}

/**
 * A fence that is still open, as in mid-stream, runs to the end.
 * @param {string[]} lines
 */
function code(lines) {
  const [, indent = "", fence = ""] = FENCE.exec(take(lines)) ?? [];
  const body = takeWhile(lines, (line) => !line.trimStart().startsWith(fence));
  // A citation mark may follow the closing fence.
  lines.unshift(take(lines).replace(/^\s*[`~]+/, ""));
  const text = body.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line)).join("\n");
  return element("pre", { tabindex: "0" }, element("code", {}, text));
}

/**
 * @param {string[]} lines
 * @param {Mark} mark
 * @returns {HTMLElement}
 */
function list(lines, mark) {
  const [, indent = "", start] = ITEM.exec(lines[0] ?? "") ?? [];
  const node = start ? element("ol", { start }) : element("ul");
  for (let item = ITEM.exec(lines[0] ?? ""); item; item = ITEM.exec(lines[0] ?? "")) {
    const [, depth = "", number, text] = item;
    if (depth.length > indent.length) {
      node.lastElementChild?.append(list(lines, mark));
      continue;
    }
    if (depth.length < indent.length || Boolean(number) !== Boolean(start)) break;
    lines.shift();
    const wrapped = takeWhile(lines, (line) => isProse(line) && /^\s/.test(line));
    node.append(element("li", {}, ...inline([text, ...wrapped].join("\n"), mark)));
    takeWhile(lines, (line) => line.trim() === "");
  }
  return node;
}
