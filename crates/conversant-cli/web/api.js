// The server's endpoints. A refusal or a lost connection is an `ApiError`; a 401 first asks for a key and tries again.

import { askForKey, authorization } from "./key.js";
import { userName } from "./user.js";

/** @import { Fact, Failure, Info, Message, StoredFile } from "./types.js" */

class ApiError extends Error {
  /** @param {Failure} failure */
  constructor(failure) {
    super(failure.message);
    this.failure = failure;
  }
}

/**
 * @param {unknown} error
 * @returns {Failure}
 */
export function failureOf(error) {
  return error instanceof ApiError ? error.failure : { status: 500, message: "the server’s answer could not be read" };
}

/**
 * @param {() => Promise<Response>} attempt
 * @returns {Promise<Response>}
 */
async function accepted(attempt) {
  const response = await attempt().catch(() => {
    throw new ApiError({ status: 0, message: "no answer" });
  });
  if (response.ok) return response;
  if (response.status === 401 && (await askForKey())) return accepted(attempt);
  // A proxy's error page is not JSON.
  const body = await response.json().catch(() => null);
  throw new ApiError({
    status: response.status,
    message: body?.error?.message ?? `the server answered with status ${response.status}`,
    retryAfter: Number(response.headers.get("Retry-After")) || 0,
  });
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
function request(path, options) {
  return accepted(() => fetch(path, { ...options, headers: { ...options?.headers, ...authorization() } }));
}

/**
 * @param {string} path
 * @param {object} fields
 * @param {AbortSignal} [signal]
 */
function post(path, fields, signal) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(fields), signal });
}

/** @returns {Promise<Info>} */
export async function getInfo() {
  return (await request("v1/info")).json();
}

/**
 * @param {string} method
 * @param {Message[]} messages
 * @param {AbortSignal} signal
 */
export function startReply(method, messages, signal) {
  // Sampling would not repeat itself, so the prompt has to be asked for now to be shown later.
  const fields = { model: `conversant:${method}`, messages, stream: true, conversant: { trace: true } };
  return post("v1/chat/completions", { ...fields, user: userName() || undefined }, signal);
}

/**
 * @param {string} user
 * @returns {Promise<Fact[]>} Oldest first.
 */
export async function listFacts(user) {
  return (await (await request(`v1/memory?${new URLSearchParams({ user })}`)).json()).data;
}

/**
 * @param {string} user
 * @param {string} text
 * @param {number} [id] The fact that it corrects.
 */
export async function setFact(user, text, id) {
  await post("v1/memory", { user, text, id });
}

/**
 * @param {string} user
 * @param {number | "all"} which
 */
export async function eraseFacts(user, which) {
  const query = new URLSearchParams(which === "all" ? { user, all: "true" } : { user, id: `${which}` });
  await request(`v1/memory?${query}`, { method: "DELETE" });
}

/** @returns {Promise<StoredFile[]>} */
export async function listDocuments() {
  return (await (await request("v1/documents")).json()).data;
}

/** @param {string} path */
export async function removeDocument(path) {
  await request(`v1/documents?path=${encodeURIComponent(path)}`, { method: "DELETE" });
}

/**
 * @param {File} file
 * @param {(share: number) => void} onProgress
 * @returns {Promise<StoredFile>}
 */
export async function uploadDocument(file, onProgress) {
  const form = new FormData();
  form.append("file", file);
  /** @returns {Promise<Response>} */
  const attempt = () =>
    new Promise((resolve, reject) => {
      // `fetch` does not report how much has been sent.
      const transfer = new XMLHttpRequest();
      transfer.open("POST", "v1/documents");
      for (const [name, value] of Object.entries(authorization())) transfer.setRequestHeader(name, value);
      transfer.upload.onprogress = (event) => onProgress(event.loaded / event.total);
      transfer.onload = () => resolve(new Response(transfer.responseText || null, { status: transfer.status }));
      transfer.onerror = reject;
      transfer.send(form);
    });
  return (await accepted(attempt)).json();
}
