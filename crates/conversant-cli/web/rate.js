// The rating page: one task at a time, saved before the next is shown.

import { byId, element, fill } from "./dom.js";
import { capitalised, explain } from "./format.js";

/** @typedef {{name: string, question: string, answers: string[]}} Criterion */
/** @typedef {{id: string, messages: {role: string, content: string}[], replies: string[], criteria: Criterion[]}} Task */
/** @typedef {{done: number, total: number, task: Task | null}} Progress */
/** @typedef {Record<string, number>} Answers */

const start = byId("start", HTMLFormElement);
const form = byId("task", HTMLFormElement);
const rater = byId("rater", HTMLInputElement);
const problem = byId("problem", HTMLParagraphElement);
const back = byId("back", HTMLButtonElement);
const dialogue = byId("dialogue", HTMLElement);
const key = byId("key", HTMLInputElement);

/** @type {Task | null} */
let current = null;
/** @type {{task: Task, answers: Answers} | null} */
let previous = null;

/**
 * Sends a request as the rater. After a failure, which it reports, the answers stay as they are.
 * @param {string} path
 * @param {object} [fields]
 * @returns {Promise<Progress | undefined>}
 */
async function post(path, fields) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${key.value.trim()}` };
  const body = JSON.stringify({ rater: rater.value, ...fields });
  const response = await fetch(path, { method: "POST", headers, body }).catch(() => null);
  // A proxy's error page is not JSON.
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  const status = response?.status ?? 0;
  if (status === 401) {
    askForKey();
  } else {
    const cause = explain({ status, message: answer?.error?.message ?? `the server answered with status ${status}` });
    complain(fields ? `This rating is not saved. ${cause}` : cause);
  }
  return undefined;
}

/** The server may also have been started again, with another key, in the middle of the tasks. */
function askForKey() {
  start.hidden = byId("key-field", HTMLLabelElement).hidden = false;
  form.hidden = back.hidden = true;
  complain(key.value ? "That key was not accepted." : "Enter the key that you were given.");
  key.focus();
}

/** @param {string} text */
function complain(text) {
  Object.assign(problem, { textContent: text, hidden: false }).scrollIntoView({ block: "nearest" });
}

/** @param {Progress} progress */
function advance({ done, total, task }) {
  byId("count", HTMLParagraphElement).textContent = `${done} of ${total} rated by ${rater.value.trim()}`;
  Object.assign(byId("progress", HTMLProgressElement), { max: total, value: done, hidden: false });
  show(task);
}

/**
 * @param {Task | null} task
 * @param {Answers} [given] What the rater answered before.
 */
function show(task, given = {}) {
  current = task;
  start.hidden = problem.hidden = true;
  form.hidden = !task;
  back.hidden = !previous;
  byId("end", HTMLElement).hidden = Boolean(task);
  if (!task) return byId("end-title", HTMLElement).focus();
  const titles = task.replies.length === 1 ? ["The reply to rate"] : ["Reply A", "Reply B"];
  fill(
    dialogue,
    ...task.messages.map(({ role, content }) =>
      element("p", { class: role }, element("span", { class: "sr-only" }, `${capitalised(role)}: `), content),
    ),
    ...task.replies.map((reply, side) =>
      element("div", { class: "rated" }, element("h2", {}, titles[side]), reply || element("em", {}, "(nothing)")),
    ),
  );
  fill(byId("questions", HTMLDivElement), ...task.criteria.map((each) => question(each, given[each.name])));
  dialogue.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/**
 * @param {Criterion} criterion
 * @param {number | undefined} given
 */
function question({ name, question, answers }, given) {
  const choices = answers.map((label, value) => {
    const input = element("input", { type: "radio", name, value: `${value}`, required: "", class: "sr-only" });
    input.checked = value === given;
    return element("label", {}, input, element("strong", {}, `${value}`), label);
  });
  return element("fieldset", {}, element("legend", {}, question), ...choices);
}

/**
 * Answers the first open question, or changes the one that has the focus when none is open.
 * @param {string} digit
 */
function choose(digit) {
  const next = form.querySelector("fieldset:not(:has(:checked))") ?? form.querySelector("fieldset:focus-within");
  const input = next?.querySelector(`[value="${digit}"]`);
  if (!(input instanceof HTMLInputElement)) return;
  input.checked = true;
  input.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

start.addEventListener("submit", async (event) => {
  event.preventDefault();
  const progress = await post("next");
  previous = null;
  if (progress) advance(progress);
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const task = current;
  if (!task) return;
  const answers = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, Number(value)]));
  form.inert = back.inert = true;
  const progress = await post("ratings", { task: task.id, answers });
  form.inert = back.inert = false;
  if (!progress) return dialogue.focus({ preventScroll: true });
  previous = { task, answers };
  advance(progress);
});
// On the document, since a click on the margin takes the focus out of the form.
document.addEventListener("keydown", (event) => {
  if (form.hidden || form.inert || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target !== back) {
    event.preventDefault();
    form.requestSubmit();
  } else if (/^\d$/.test(event.key)) {
    choose(event.key);
  }
});
back.addEventListener("click", () => {
  if (!previous) return;
  const { task, answers } = previous;
  previous = null;
  show(task, answers);
});
rater.focus();
