// One remembered fact with its date, and the form that takes its place while it is corrected.

import { button, element, fill, iconButton, limitBytes } from "./dom.js";
import { day } from "./format.js";

/** @import { Fact } from "./types.js" */

export const FACT_BYTES = 500;

/**
 * @param {Fact} fact
 * @param {{correct: (text: string) => void, erase: () => void}} actions
 */
export function factRow({ text, date }, { correct, erase }) {
  const pencil = iconButton("edit", `Correct “${text}”`, edit);
  const parts = [
    element("p", {}, element("span", { class: "fact-text" }, text), element("time", { datetime: date }, day(date))),
    pencil,
    iconButton("trash", `Erase “${text}”`, erase),
  ];
  const row = element("li", { class: "fact" }, ...parts);

  function cancel() {
    fill(row, ...parts);
    pencil.focus();
  }

  function edit() {
    const input = element("input", { "aria-label": "Corrected fact", autocomplete: "off", required: "" });
    input.value = text;
    limitBytes(input, FACT_BYTES);
    const save = element("button", { type: "submit", class: "button primary" }, "Save");
    const form = element("form", { class: "line" }, input, save, button("button", cancel, "Cancel"));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      // Saving the same words would only give them a new date.
      if (input.value.trim() === text) cancel();
      else correct(input.value);
    });
    form.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || event.isComposing) return;
      // Or the whole dialog would close.
      event.preventDefault();
      cancel();
    });
    fill(row, form);
    input.focus();
  }

  return row;
}
