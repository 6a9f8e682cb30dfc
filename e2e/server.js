// The server that run.js has started, and the documents that tests give it.

import assert from "node:assert/strict";

/** @param {string} name */
function given(name) {
  return process.env[name] ?? assert.fail(`${name} is not set; start the tests with run.js`);
}

export const url = given("E2E_URL");
export const home = given("E2E_HOME");
export const key = given("E2E_KEY");
export const adminKey = given("E2E_ADMIN_KEY");

export const LENDING = `# Tool library

## Borrowing

Members may borrow up to five tools at a time. A loan lasts seven days. Power tools need a safety briefing.

## Opening hours

The counter opens on Saturdays at ten in the morning.
`;

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function asAdmin(path, options) {
  const response = await fetch(url + path, { ...options, headers: { Authorization: `Bearer ${adminKey}` } });
  assert.ok(response.ok, `${path} answered ${response.status}`);
  return response;
}

/**
 * @param {string} name
 * @param {string} text
 */
export async function upload(name, text) {
  const body = new FormData();
  body.append("file", new Blob([text]), name);
  await asAdmin("/v1/documents", { method: "POST", body });
}

/** @returns {Promise<string[]>} */
export async function documentPaths() {
  const { data } = await (await asAdmin("/v1/documents")).json();
  return data.map((/** @type {{path: string}} */ file) => file.path);
}

export async function removeDocuments() {
  for (const path of await documentPaths()) {
    await asAdmin(`/v1/documents?path=${encodeURIComponent(path)}`, { method: "DELETE" });
  }
}
