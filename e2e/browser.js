// Opens the page in the system's Chromium. Every test also fails on a console error or a request to another origin.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { adminKey, removeDocuments, url } from "./server.js";

/** @import { BrowserContextOptions, Locator, Page } from "playwright-core" */

const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
const executablePath =
  process.env.CHROMIUM ?? onPath.find(existsSync) ?? assert.fail("install chromium or set CHROMIUM");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/**
 * @typedef {object} Setup
 * @property {() => Promise<string>} [site] Starts a server to open instead of the chat page, and gives its address.
 * @property {string | null} [key] What the tab already holds; the administrator's key by default.
 * @property {RegExp} [expected] Failed requests that the test brings about, which Chromium logs as errors.
 * @property {BrowserContextOptions} [device]
 */

/**
 * @param {string} claim
 * @param {(page: Page) => Promise<void>} body
 * @param {Setup} [setup]
 */
export function pageTest(claim, body, { site, key = adminKey, expected, device } = {}) {
  test(claim, async (context) => {
    const origin = site ? await site() : url;
    const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"], ...device });
    context.after(() => page.close().then(removeDocuments));
    page.setDefaultTimeout(60_000);
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => line.type() === "error" && !expected?.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => new URL(request.url()).origin !== origin && faults.push(request.url()));
    if (key) await page.addInitScript((value) => sessionStorage.setItem("conversant.key", value), key);
    await page.goto(origin);
    if (key) await page.locator(".suggestion").first().waitFor();
    await body(page);
    assert.deepEqual(faults, []);
  });
}

/**
 * @param {Page | Locator} scope
 * @param {string | RegExp} name
 */
export function button(scope, name) {
  return scope.getByRole("button", { name, exact: true });
}

/**
 * @param {Page} page
 * @param {string} message
 */
export async function send(page, message) {
  await page.getByRole("textbox", { name: "Message" }).fill(message);
  await page.keyboard.press("Enter");
}

/**
 * The last turn's replies, once they have ended.
 * @param {Page} page
 */
export async function ended(page) {
  await button(page, "Send").waitFor();
  return page.locator(".turn").last().getByRole("article");
}

/**
 * @param {Page} page
 * @param {string} message
 */
export async function ask(page, message) {
  await send(page, message);
  return ended(page);
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {string} text
 */
export async function chooseFile(page, name, text) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, /^Add documents/).click()]);
  await chooser.setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
}

/** @param {Locator} locator */
export function hasFocus(locator) {
  return locator.evaluate((node) => node === document.activeElement);
}
