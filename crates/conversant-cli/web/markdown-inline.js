// The spans of a small Markdown: code, emphasis, http(s) links and citation marks. An image is never loaded.

import { element } from "./dom.js";

/** @typedef {(number: number) => Node | undefined} Mark Draws `[number]`, if it is a citation. */

const SPAN = new RegExp(
  [
    /\\(?<escaped>[*`[\]])/,
    /(?<!`)(?<ticks>`+)(?<code>[^`].*?)\k<ticks>(?!`)/,
    /!?\[(?<label>[^[\]\n]+)\]\((?<target>https?:\/\/(?:[^\s()]|\([^\s()]*\))+)\)/,
    /(?<!\w)\[(?<number>\d{1,3})\]/,
    /\b(?<address>https?:\/\/[^\s<>"`]*[^\s<>"`.,;:!?'*)\]])/,
    /\*\*(?<strong>[^\s*](?:.*?\S)??|\*[^\s*].*?\*)\*\*(?!\*)/,
    // Not inside a word, so that `2*3*4` and `snake_case_name` keep their characters.
    /(?<![\w*])(?<sign>[*_])(?<emphasis>[^\s*_](?:.*?[^\s*_])??)\k<sign>(?![\w*])/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

/**
 * @param {string} text
 * @param {Mark} mark
 * @returns {(Node | string)[]}
 */
export function inline(text, mark) {
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(SPAN)) {
    nodes.push(text.slice(end, match.index), span(match.groups ?? {}, mark) ?? match[0]);
    end = match.index + match[0].length;
  }
  return [...nodes, text.slice(end)];
}

/**
 * @param {Record<string, string | undefined>} groups
 * @param {Mark} mark
 */
function span({ escaped, code, label, target, number, address, strong, emphasis }, mark) {
  const href = target ?? address;
  // The title shows where a label really leads.
  if (href) return element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label ?? href);
  if (code) return element("code", {}, code);
  if (number) return mark(Number(number));
  if (strong) return element("strong", {}, ...inline(strong, mark));
  if (emphasis) return element("em", {}, ...inline(emphasis, mark));
  return escaped;
}
