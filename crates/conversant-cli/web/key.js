// Asks for the API key, and keeps it for as long as the tab is open.

import { byId, confirmed } from "./dom.js";
import { keep, recall } from "./storage.js";

const dialog = byId("key-dialog", HTMLDialogElement);
const input = byId("key", HTMLInputElement);
const change = byId("change-key", HTMLButtonElement);

let key = recall("sessionStorage", "key");
/** @type {Promise<boolean> | undefined} */
let asking;

/** Sends "change" when a key has been entered. */
export const keyEvents = new EventTarget();

/** @returns {Record<string, string>} */
export function authorization() {
  return key ? { Authorization: `Bearer ${key}` } : {};
}

/** Tells whether a key was entered after a refusal. Requests that are refused together share one question. */
export function askForKey() {
  asking ??= ask(key ? "That key was not accepted." : "");
  return asking;
}

/** @param {string} problem */
async function ask(problem) {
  byId("key-refused", HTMLElement).textContent = problem;
  const entered = await confirmed(dialog);
  if (entered) {
    key = input.value.trim();
    keep("sessionStorage", "key", key);
    change.hidden = false;
    keyEvents.dispatchEvent(new Event("change"));
  }
  input.value = "";
  asking = undefined;
  return entered;
}

change.hidden = !key;
change.addEventListener("click", () => {
  asking ??= ask("");
});
byId("key-cancel", HTMLButtonElement).addEventListener("click", () => dialog.close());
