// Runs the conversation: sends a message to each chosen method, and stops, retries or starts again.

import { enableComposer, focusComposer, listenToComposer, setBusy } from "./composer.js";
import { messagesFor, restore, save } from "./conversation.js";
import { byId, element } from "./dom.js";
import { methodName } from "./format.js";
import { chosenMethods } from "./methods.js";
import { outcome } from "./outcome.js";
import { replyView } from "./reply.js";
import { streamReply } from "./stream.js";
import { userEvents } from "./user.js";

/** @import { Info, Reply, Turn } from "./types.js" */

/** How near the end the reader must be for the view to follow a reply. */
const FOLLOW_PIXELS = 48;

const scroller = byId("scroller", HTMLElement);
const log = byId("turns", HTMLElement);
const welcome = byId("welcome", HTMLElement);
const announcer = byId("announcer", HTMLElement);

let turns = restore();
/** @type {string[]} */
let kinds = [];
/** @type {Set<AbortController>} */
const running = new Set();

/**
 * Shows the conversation that a reload left, and lets messages be sent.
 * @param {Info} info
 */
export function openChat(info) {
  kinds = info.kinds;
  if (!log.hasChildNodes()) for (const turn of turns) showTurn(turn);
  enableComposer();
}

/** @param {string} message */
export function send(message) {
  const turn = { message, replies: chosenMethods().map(newReply) };
  turns.push(turn);
  showTurn(turn);
  focusComposer();
}

/**
 * @param {string} method
 * @returns {Reply}
 */
function newReply(method) {
  return { method, state: "running", text: "" };
}

/** @param {Turn} turn */
function showTurn(turn) {
  const replies = turn.replies.map((reply, side) => showReply(turn, reply, side));
  log.append(
    element(
      "div",
      { class: "turn" },
      element("h2", { class: "sr-only" }, "You said"),
      element("p", { class: "message" }, turn.message),
      element("div", { class: "replies" }, ...replies),
    ),
  );
  welcome.hidden = true;
  scroller.scrollTop = scroller.scrollHeight;
}

/**
 * Draws a reply, and fetches it if it is new.
 * @param {Turn} turn
 * @param {Reply} reply
 * @param {number} side
 */
function showReply(turn, reply, side) {
  const messages = messagesFor(turns.slice(0, turns.indexOf(turn) + 1), side);
  const retry = () => {
    const fresh = newReply(reply.method);
    turn.replies[side] = fresh;
    node.replaceWith(showReply(turn, fresh, side));
    focusComposer();
  };
  const { node, update } = replyView(reply, { kinds, last: messages.length - 1, retry });
  if (reply.state === "running") run(reply, (signal) => streamReply(reply, messages, signal, () => following(update)));
  return node;
}

/**
 * @param {Reply} reply
 * @param {(signal: AbortSignal) => Promise<void>} work
 */
async function run(reply, work) {
  const controller = new AbortController();
  running.add(controller);
  setBusy(true);
  announcer.textContent = "Working on a reply.";
  await work(controller.signal);
  running.delete(controller);
  setBusy(running.size > 0);
  // Read out once and whole, since a screen reader would stutter through a stream.
  const spoken = `${methodName(reply.method)}: ${reply.text} ${outcome(reply)?.text ?? ""}`;
  announcer.textContent = turns.length > 0 ? spoken : "";
}

/**
 * Follows a growing turn until it fills the view, so that it can be read from its start. A reader who scrolls on
 * to the end is kept there, and one who scrolls away is left alone.
 * @param {() => void} change
 */
function following(change) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < FOLLOW_PIXELS;
  change();
  const turn = log.lastElementChild;
  if (!atEnd || !(turn instanceof HTMLElement)) return;
  scroller.scrollTop = scroller.scrollTop > turn.offsetTop + 1 ? scroller.scrollHeight : turn.offsetTop;
}

function stop() {
  for (const controller of running) controller.abort();
}

function startAgain() {
  stop();
  turns = [];
  log.replaceChildren();
  welcome.hidden = false;
  announcer.textContent = "";
  focusComposer();
}

listenToComposer(send, stop);
byId("new", HTMLButtonElement).addEventListener("click", startAgain);
// The history goes with every message, so one person's would be learnt as another's.
userEvents.addEventListener("change", startAgain);
// A phone may discard a hidden tab without any further event.
document.addEventListener("visibilitychange", () => save(turns));
addEventListener("pagehide", () => save(turns));
