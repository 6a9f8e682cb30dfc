// The message box, with its send and stop buttons.

import { byId } from "./dom.js";

const form = byId("composer", HTMLFormElement);
const box = byId("message", HTMLTextAreaElement);
const send = byId("send", HTMLButtonElement);
const stop = byId("stop", HTMLButtonElement);

let connected = false;

function refresh() {
  send.disabled = !connected || box.value.trim() === "";
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

/** Leaves a touch screen alone, where focus would raise the keyboard over the reply. */
export function focusComposer() {
  if (!matchMedia("(pointer: coarse)").matches) box.focus();
}

export function enableComposer() {
  connected = true;
  refresh();
}

/** @param {boolean} busy */
export function setBusy(busy) {
  // Focus on a button that is about to go would be lost.
  if (document.activeElement === (busy ? send : stop)) focusComposer();
  send.hidden = busy;
  stop.hidden = !busy;
}

/**
 * @param {(message: string) => void} onSend
 * @param {() => void} onStop
 */
export function listenToComposer(onSend, onStop) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (send.disabled || send.hidden) return;
    onSend(box.value.trim());
    box.value = "";
    refresh();
  });
  form.addEventListener("keydown", (event) => {
    // An input method uses these keys to settle a word.
    if (event.isComposing) return;
    if (event.key === "Escape") onStop();
    if (event.key === "Enter" && !event.shiftKey && event.target === box) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
  stop.addEventListener("click", onStop);
  box.addEventListener("input", refresh);
}
