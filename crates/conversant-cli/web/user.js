// The name that the user is remembered under. It is empty when nothing is to be remembered.

import { keep, recall } from "./storage.js";

// Read once: a name chosen in another tab must not be given to this tab's conversation.
let name = recall("localStorage", "user") ?? "";

/** Sends "change" when the name has become another. */
export const userEvents = new EventTarget();

export function userName() {
  return name;
}

/** @param {string} chosen */
export function setUserName(chosen) {
  keep("localStorage", "user", chosen || null);
  if (chosen === name) return;
  name = chosen;
  userEvents.dispatchEvent(new Event("change"));
}
