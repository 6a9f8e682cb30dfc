// The rating page: one task at a time, saved before the next is shown.

import { byId, element, fill } from "./dom.js";

/** @typedef {{name: string, question: string, answers: string[]}} Criterion */
/** @typedef {{id: string, messages: {role: string, content: string}[], replies: string[], criteria: Criterion[]}} Task */

const start = byId("start", HTMLFormElement);
const form = byId("task", HTMLFormElement);
const rater = byId("rater", HTMLInputElement);
const problem = byId("problem", HTMLParagraphElement);
const back = byId("back", HTMLButtonElement);
/** @type {Task | null} */
let current = null;
/** @type {Task | null} */
let previous = null;

/**
 * Sends a request as the rater, and shows the task that comes back. After a failure the answers stay as they are.
 * @param {string} path
 * @param {object} [fields]
 */
async function advance(path, fields) {
  const headers = { Authorization: `Bearer ${byId("key", HTMLInputElement).value}` };
  try {
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify({ rater: rater.value, ...fields }) });
    const body = await response.json();
    if (response.status === 401) byId("key-field", HTMLLabelElement).hidden = false;
    if (!response.ok) return complain(response.status === 401 ? "Enter the key that you were given." : body.error.message);
    byId("count", HTMLParagraphElement).textContent = `${body.done} of ${body.total} rated by ${rater.value}`;
    Object.assign(byId("progress", HTMLProgressElement), { max: body.total, value: body.done, hidden: false });
    previous = current;
    show(body.task);
  } catch {
    complain("The server cannot be reached, so this rating is not saved. Try again once it is running.");
  }
}

/** @param {string} text */
function complain(text) {
  Object.assign(problem, { textContent: text, hidden: false }).scrollIntoView();
}

/** @param {Task | null} task */
function show(task) {
  current = task;
  start.hidden = problem.hidden = true;
  form.hidden = !task;
  back.hidden = !previous;
  byId("end", HTMLElement).hidden = Boolean(task);
  if (!task) return;
  const titles = task.replies.length === 1 ? ["The reply to rate"] : ["Reply A", "Reply B"];
  const dialogue = byId("dialogue", HTMLElement);
  fill(
    dialogue,
    ...task.messages.map(({ role, content }) => element("p", { class: role }, content)),
    ...task.replies.map((reply, side) =>
      element("div", { class: "rated" }, element("h2", {}, titles[side]), reply || element("em", {}, "(nothing)")),
    ),
  );
  fill(byId("questions", HTMLDivElement), ...task.criteria.map(question));
  dialogue.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {Criterion} criterion */
function question({ name, question, answers }) {
  const choices = answers.map((label, value) => {
    const input = element("input", { type: "radio", name, value: `${value}`, required: "", class: "sr-only" });
    return element("label", {}, input, element("strong", {}, `${value}`), label);
  });
  return element("fieldset", {}, element("legend", {}, question), ...choices);
}

start.addEventListener("submit", (event) => {
  event.preventDefault();
  advance("next");
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const answers = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, Number(value)]));
  form.inert = true;
  await advance("ratings", { task: current?.id, answers });
  form.inert = false;
  byId("dialogue", HTMLElement).focus({ preventScroll: true });
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter") {
    event.preventDefault();
    form.requestSubmit();
  } else if (/^\d$/.test(event.key)) {
    const input = form.querySelector("fieldset:not(:has(:checked))")?.querySelector(`[value="${event.key}"]`);
    if (input instanceof HTMLInputElement) input.checked = true;
  }
});
back.addEventListener("click", () => {
  const task = previous;
  previous = null;
  show(task);
});
rater.focus();
