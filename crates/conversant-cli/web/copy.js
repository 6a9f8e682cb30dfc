// A button that copies a reply, with the sources that its marks stand for.

import { button, element, fill, icon } from "./dom.js";
import { placeName } from "./format.js";

/** @import { Reply } from "./types.js" */

const FEEDBACK_MS = 2000;

/** @param {Reply} reply */
export function copyButton({ text, record }) {
  const sources = (record?.citations ?? []).map((citation) => `[${citation.number}] ${placeName(citation)}`);
  const whole = sources.length > 0 ? `${text}\n\nSources:\n${sources.join("\n")}` : text;
  const node = button("button quiet", async () => {
    const copied = await copy(whole);
    fill(node, icon(copied ? "check" : "alert"), copied ? "Copied" : "Could not copy");
    node.focus();
    setTimeout(reset, FEEDBACK_MS);
  });
  const reset = () => fill(node, icon("copy"), "Copy");
  reset();
  return node;
}

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that comes from another machine over plain HTTP has no clipboard API.
    const field = document.body.appendChild(element("textarea", { class: "sr-only" }, text));
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    return copied;
  }
}
