// Fills a reply from the server's stream. It is complete only if the server said so, never because the stream ended.

import { failureOf, startReply } from "./api.js";
import { events } from "./events.js";

/** @import { Message, Reply } from "./types.js" */

/**
 * Never rejects: the outcome is the reply's state.
 * @param {Reply} reply
 * @param {Message[]} messages
 * @param {AbortSignal} signal
 * @param {() => void} onChange
 */
export async function streamReply(reply, messages, signal, onChange) {
  try {
    const { body } = await startReply(reply.method, messages, signal);
    // A connection that breaks leaves the reply running, which is judged below.
    if (body) await follow(reply, body, onChange).catch(() => {});
  } catch (error) {
    reply.state = signal.aborted ? "stopped" : "failed";
    reply.failure = failureOf(error);
  }
  if (reply.state === "running") reply.state = signal.aborted ? "stopped" : "cut";
  onChange();
}

/**
 * @param {Reply} reply
 * @param {ReadableStream<Uint8Array>} body
 * @param {() => void} onChange
 */
async function follow(reply, body, onChange) {
  for await (const data of events(body)) {
    if (data === "[DONE]") continue;
    const { error, choices, conversant } = JSON.parse(data);
    const choice = choices?.[0];
    if (conversant?.knowledge) reply.knowledge = conversant.knowledge;
    // The footer is for clients that show only text; the page lists the sources itself.
    if (!conversant?.footer) reply.text += choice?.delta?.content ?? "";
    if (error) {
      reply.state = reply.text ? "cut" : "failed";
      reply.failure = { status: 500, message: error.message };
    } else if (choice?.finish_reason) {
      reply.state = choice.finish_reason === "length" ? "length" : "complete";
      reply.record = conversant;
    } else {
      onChange();
    }
  }
}
