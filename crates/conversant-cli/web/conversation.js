// The turns so far: what the model is told of them, and their copy that outlasts a reload.

import { keep, recall } from "./storage.js";
import { userName } from "./user.js";

/** @import { Message, Turn } from "./types.js" */

/**
 * The messages that lead to a reply of the last turn. Each side of a comparison continues from its own replies.
 * @param {Turn[]} turns
 * @param {number} side
 * @returns {Message[]}
 */
export function messagesFor(turns, side) {
  return turns.flatMap(({ message, replies }, index) => {
    /** @type {Message} */
    const asked = { role: "user", content: message };
    if (index === turns.length - 1) return [asked];
    const answer = replies[side]?.text || replies.find((reply) => reply.text)?.text;
    // An unanswered message is left out, since some models refuse two of the user's in a row.
    return answer ? [asked, { role: "assistant", content: answer }] : [];
  });
}

/** @param {Turn[]} turns */
export function save(turns) {
  keep("sessionStorage", "turns", JSON.stringify(turns));
  keep("sessionStorage", "speaker", userName());
}

/** @returns {Turn[]} */
export function restore() {
  // Another tab may have changed the name, and these turns are not that person's.
  if (recall("sessionStorage", "speaker") !== userName()) return [];
  /** @type {Turn[]} */
  const turns = JSON.parse(recall("sessionStorage", "turns") ?? "[]");
  for (const reply of turns.flatMap((turn) => turn.replies)) {
    if (reply.state === "running") reply.state = "cut";
  }
  return turns;
}
