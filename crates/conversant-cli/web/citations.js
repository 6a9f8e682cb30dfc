// A reply's marks and sources, and the passage that they open with its quote highlighted.

import { button, element, iconButton } from "./dom.js";
import { placeName } from "./format.js";

/** @import { Citation } from "./types.js" */

export class Citations {
  /** The list of sources, and below it the open passage. */
  node = element("div", { class: "sources" });
  #citations;
  /** @type {Map<HTMLButtonElement, Citation>} */
  #openers = new Map();
  /** @type {HTMLElement | undefined} */
  #passage;

  /** @param {Citation[]} citations */
  constructor(citations) {
    this.#citations = citations;
    for (const citation of citations) {
      const number = element("span", { class: "cite" }, String(citation.number));
      const place = element("span", { class: "file-name" }, placeName(citation));
      this.node.append(this.#opener(citation, "button source", number, place));
    }
  }

  /** @param {number} number */
  mark(number) {
    const citation = this.#citations.find((each) => each.number === number);
    if (!citation) return undefined;
    const label = `Citation ${number}: ${placeName(citation)}`;
    return Object.assign(this.#opener(citation, "cite", String(number)), { ariaLabel: label, title: label });
  }

  /**
   * @param {Citation} citation
   * @param {string} classes
   * @param {(Node | string)[]} children
   */
  #opener(citation, classes, ...children) {
    const toggle = () => this.#show(opener.ariaExpanded === "true" ? undefined : citation, opener);
    const opener = button(classes, toggle, ...children);
    opener.ariaExpanded = "false";
    this.#openers.set(opener, citation);
    return opener;
  }

  /**
   * @param {Citation | undefined} citation
   * @param {HTMLElement} opener Gets the focus back.
   */
  #show(citation, opener) {
    this.#passage?.remove();
    for (const [each, its] of this.#openers) each.ariaExpanded = String(its === citation);
    if (!citation) return opener.focus();
    this.#passage = this.node.appendChild(passage(citation, () => this.#show(undefined, opener)));
    this.#passage.focus({ preventScroll: true });
    this.#passage.scrollIntoView({ block: "nearest" });
    this.#passage.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  }
}

/**
 * @param {Citation} citation
 * @param {() => void} close
 */
function passage(citation, close) {
  const place = element(
    "div",
    { class: "file", title: citation.path },
    element("span", { class: "file-name" }, placeName(citation)),
    element("span", { class: "file-detail" }, citation.heading.replaceAll(" > ", " › ")),
  );
  const node = element(
    "div",
    { class: "passage", role: "group", tabindex: "-1", "aria-label": `Passage ${citation.number}` },
    element("header", {}, place, iconButton("close", "Close the passage", close)),
    element("blockquote", {}, ...highlighted(citation)),
  );
  node.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
  });
  return node;
}

/** @param {Citation} citation */
function highlighted({ passage, quote }) {
  const start = passage.indexOf(quote);
  if (start < 0) return [passage];
  return [passage.slice(0, start), element("mark", {}, quote), passage.slice(start + quote.length)];
}
