// Puts numbers, dates, places and failures into words.

/** @import { Failure, Place } from "./types.js" */

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {number} seconds */
export function duration(seconds) {
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

/** @param {string} date In RFC 3339. The day is that of the reader's time zone. */
export function day(date) {
  return new Date(date).toLocaleDateString("en-GB", { dateStyle: "medium" });
}

/** @param {number} bytes */
export function size(bytes) {
  return bytes < 2 ** 20 ? `${Math.round(bytes / 2 ** 10)} KiB` : `${Math.round(bytes / 2 ** 20)} MiB`;
}

/** @param {string} path */
export function fileName(path) {
  return path.split(/[/\\]/).at(-1) ?? path;
}

/** @param {Place} place */
export function placeName({ path, lines, page, row }) {
  const name = fileName(path);
  if (row) return `${name}, row ${row}`;
  if (page) return `${name}, page ${page}`;
  if (!lines) return name;
  return lines[0] === lines[1] ? `${name}, line ${lines[0]}` : `${name}, lines ${lines[0]}–${lines[1]}`;
}

/** @param {string} method */
export function methodName(method) {
  return capitalised(method.replace(/^knowee-/, "KnowEE "));
}

/** @param {Failure} failure */
export function explain({ status, message, retryAfter }) {
  if (status === 0) return "The server can’t be reached. Check that it is running.";
  if (status === 401) return "This server needs an API key.";
  if (status === 429)
    return `The server is busy. Try again in ${retryAfter ? count(retryAfter, "second") : "a moment"}.`;
  // A message may open with a file's name, which must keep its case.
  const sentence = /^[a-z]+ /.test(message) ? capitalised(message) : message;
  return /[.!?]$/.test(sentence) ? sentence : `${sentence}.`;
}
