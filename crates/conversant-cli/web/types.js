// The shapes that the server sends and that the page keeps. Only the type checker reads this file.

/**
 * @typedef {object} Info
 * @property {string} model
 * @property {string | null} upstream
 * @property {string} method
 * @property {string[]} methods
 * @property {string[]} kinds
 * @property {boolean} admin
 * @property {boolean} memory Whether the key may list, correct and erase facts.
 * @property {string | null} user The only user that the key is for.
 * @property {number} max_upload_bytes
 */

/** @typedef {{path: string, passages: number, skipped: string | null}} StoredFile */

/**
 * @typedef {object} Place
 * @property {string} path
 * @property {string} heading
 * @property {[number, number] | null} lines
 * @property {number | null} page
 * @property {number | null} row
 */

/** @typedef {Place & {number: number, quote: string, passage: string}} Citation */

/**
 * @typedef {object} Knowledge
 * @property {string} kind
 * @property {string} text
 * @property {number | null} message
 * @property {string} origin
 * @property {number | null} confidence
 * @property {string} [speaker]
 * @property {string} [subject]
 * @property {string} [date]
 * @property {Place} [source]
 */

/** @typedef {{id: number, text: string, aspect: string, date: string, confidence: number}} Fact */

/**
 * @typedef {object} Call
 * @property {"explore" | "reply"} stage
 * @property {string} [kind]
 * @property {string} prompt
 * @property {string} output
 * @property {number} prompt_tokens
 * @property {number} cached_tokens
 * @property {number} output_tokens
 */

/** @typedef {{what: string, kind?: string | null, count?: number}} Dropped */

/**
 * @typedef {object} TurnRecord
 * @property {string} reply
 * @property {Knowledge[]} knowledge
 * @property {"cited" | "not_found" | "none"} grounding
 * @property {{text: string, standing: string}[]} [sentences]
 * @property {boolean} quoted
 * @property {[number, number][]} [copied] The start and end of each copied part of `reply`, in code points.
 * @property {Citation[]} citations
 * @property {Dropped[]} dropped
 * @property {Fact[]} [remembered]
 * @property {Fact[]} [forgotten]
 * @property {{total: number, first_token?: number}} seconds
 * @property {Call[]} [calls]
 */

/** @typedef {{status: number, message: string, retryAfter?: number}} Failure A status of 0 means no answer. */

/**
 * @typedef {object} Reply
 * @property {string} method
 * @property {"running" | "complete" | "length" | "stopped" | "cut" | "failed"} state
 * @property {string} text
 * @property {Knowledge[]} [knowledge]
 * @property {TurnRecord} [record]
 * @property {Failure} [failure]
 * @property {boolean} [unmarked] Whether the reader has turned off the marking of copied words.
 */

/** @typedef {{message: string, replies: Reply[]}} Turn */
/** @typedef {{role: "user" | "assistant", content: string}} Message */

export {};
