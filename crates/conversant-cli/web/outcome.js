// Says how a reply ended, whenever that was not as a whole answer.

import { explain } from "./format.js";

/** @import { Reply } from "./types.js" */

/**
 * @param {Reply} reply
 * @returns {{tone: "info" | "warning" | "error", text: string} | undefined}
 */
export function outcome({ state, failure, record }) {
  const cause = failure ? explain(failure) : "The connection was lost.";
  if (state === "stopped") return { tone: "info", text: "You stopped this reply." };
  if (state === "length") return { tone: "warning", text: "The reply ran out of tokens, so it is unfinished." };
  if (state === "cut") return { tone: "error", text: `The reply was cut off. ${cause}` };
  if (state === "failed") return { tone: failure?.status === 429 ? "warning" : "error", text: cause };
  if (record?.grounding === "not_found") {
    return { tone: "info", text: "No passage answers this. Try other words, or a document that covers it." };
  }
  if (record?.sentences?.some(({ standing }) => standing === "unverified") && record.reply.includes("[?]")) {
    return { tone: "info", text: "A sentence that ends with [?] was not found in the documents." };
  }
  return undefined;
}
