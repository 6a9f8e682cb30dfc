// How a reply was made: its timings, what did not fit the context, and each prompt as the model saw it.

import { element } from "./dom.js";
import { count, duration } from "./format.js";

/** @import { Call, Dropped, TurnRecord } from "./types.js" */

/** @param {TurnRecord} record */
export function trace({ seconds, dropped, calls = [] }) {
  const last = calls.findLast((each) => each.stage === "reply");
  const figures = element(
    "dl",
    { class: "figures" },
    seconds.first_token !== undefined && figure("First text", duration(seconds.first_token)),
    figure("Total", duration(seconds.total)),
    figure("Model calls", String(calls.length)),
  );
  return element(
    "div",
    { class: "trace" },
    figures,
    dropped.length > 0 && element("p", {}, `Left out to fit the context: ${dropped.map(omission).join(", ")}.`),
    calls.length === 0 && element("p", { class: "nothing" }, "This reply needed no prompt."),
    ...calls.map((each) => call(each, each === last)),
  );
}

/**
 * @param {string} name
 * @param {string} value
 */
function figure(name, value) {
  return element("div", {}, element("dt", {}, name), element("dd", {}, value));
}

/** @param {Dropped} dropped */
function omission({ what, kind, count: number = 0 }) {
  if (what === "turns") return count(number, "early turn") + (kind ? ` in exploring ${kind}` : "");
  if (what === "examples") return count(number, `${kind} example`);
  return `${kind} ${what}`;
}

/**
 * @param {Call} call
 * @param {boolean} open
 */
function call({ stage, kind, prompt, output, prompt_tokens, cached_tokens, output_tokens }, open) {
  const tokens = `${count(prompt_tokens, "token")} in (${cached_tokens} cached), ${output_tokens} out`;
  return element(
    "details",
    open ? { open: "" } : {},
    element("summary", {}, stage === "reply" ? "Reply" : `Exploring ${kind}`, element("span", {}, ` · ${tokens}`)),
    element("h4", {}, "Prompt"),
    element("pre", { tabindex: "0" }, prompt),
    element("h4", {}, "Output"),
    element("pre", { tabindex: "0" }, output),
  );
}
