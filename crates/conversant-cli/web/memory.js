// The Memory button and its dialog: the choice of a name, above the facts that are kept under it.

import { byId, limitBytes } from "./dom.js";
import { loadFacts } from "./facts.js";
import { setUserName, userEvents, userName } from "./user.js";

const NAME_BYTES = 256;

const dialog = byId("memory", HTMLDialogElement);
const opener = byId("open-memory", HTMLButtonElement);
const badge = byId("active-user", HTMLElement);
const input = byId("user", HTMLInputElement);

function showName() {
  const name = userName();
  input.value = name;
  input.setCustomValidity("");
  badge.textContent = name;
  badge.hidden = !name;
  opener.title = name ? `You are remembered as ${name}` : "Nothing is remembered";
  byId("memory-state", HTMLElement).textContent = name
    ? `What you say about yourself is remembered as “${name}”. Anyone who gives this name here shares that memory.`
    : "Nothing is remembered. Give a name, and what you say about yourself is kept for later conversations.";
}

opener.addEventListener("click", () => {
  showName();
  loadFacts();
  dialog.showModal();
  if (!userName()) input.focus();
});
byId("close-memory", HTMLButtonElement).addEventListener("click", () => dialog.close());
byId("user-form", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  // A pasted name may hold a tab, which the server refuses.
  setUserName(input.value.replace(/\p{Cc}/gu, " ").trim());
});
userEvents.addEventListener("change", () => {
  showName();
  loadFacts();
});
limitBytes(input, NAME_BYTES);
showName();
