// The choice of a method, and of a second one to compare it with.

import { byId } from "./dom.js";
import { methodName } from "./format.js";

/** @import { Info } from "./types.js" */

const first = byId("method", HTMLSelectElement);
const second = byId("second-method", HTMLSelectElement);
const compare = byId("compare", HTMLButtonElement);

/** @param {Info} info */
export function offerMethods({ method, methods }) {
  offer(first, methods, method);
  offer(second, methods, method === "plain" ? "grounded" : "plain");
  first.hidden = false;
  compare.hidden = false;
}

/**
 * @param {HTMLSelectElement} select
 * @param {string[]} methods
 * @param {string} fallback
 */
function offer(select, methods, fallback) {
  const chosen = methods.includes(select.value) ? select.value : fallback;
  select.replaceChildren(...methods.map((method) => new Option(methodName(method), method)));
  select.value = chosen;
}

/** @param {boolean} on */
export function setComparing(on) {
  compare.ariaPressed = String(on);
  second.hidden = !on;
}

export function chosenMethods() {
  return second.hidden ? [first.value] : [first.value, second.value];
}

compare.addEventListener("click", () => setComparing(compare.ariaPressed !== "true"));
