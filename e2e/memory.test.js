// The page's memory against the real server and model. Each test has names of its own.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { ask, button, hasFocus, pageTest } from "./browser.js";
import { asAdmin, key } from "./server.js";

/** @import { Page } from "playwright-core" */

const DIET = "I am a vegetarian.";

/**
 * Leaves the dialog open.
 * @param {Page} page
 * @param {string} name
 */
async function setName(page, name) {
  await button(page, /^Memory/).click();
  await page.getByLabel("Remember me as").fill(name);
  await page.keyboard.press("Enter");
}

/**
 * @param {string} user
 * @returns {Promise<{text: string}[]>}
 */
async function stored(user) {
  return (await (await asAdmin(`/v1/memory?${new URLSearchParams({ user })}`)).json()).data;
}

pageTest("a fact is remembered, recalled in a new conversation, corrected, exported and erased", async (page) => {
  const name = "Zoë & <b>co</b>";
  const persona = async () => {
    await button(page, "New conversation").click();
    return (await ask(page, "What should I cook tonight?")).locator("[data-kind=persona]").innerText();
  };
  await setName(page, name);
  await page.getByText("No facts yet").waitFor();
  await page.keyboard.press("Escape");
  assert.equal(await (await ask(page, DIET)).locator(".learnt").innerText(), `Newly remembered: “${DIET}”`);
  await page.reload();
  await page.locator(".turn").waitFor();
  assert.match(await persona(), /I am a vegetarian\.\s+Remembered · said on \d+ \w+ \d{4}/);

  const memory = button(page, `Memory ${name}`);
  const correction = page.getByLabel("Corrected fact");
  await memory.click();
  await button(page, `Correct “${DIET}”`).click();
  await correction.press("Escape");
  assert.ok(await hasFocus(button(page, `Correct “${DIET}”`)));
  await page.keyboard.press("Enter");
  await correction.fill("I am a vegan.");
  await correction.press("Enter");
  await button(page, "Erase “I am a vegan.”").waitFor();
  await page.getByLabel("New fact").fill("I have a dog called <i>Rex</i>.");
  await button(page, "Add").click();
  await page.getByText("2 facts").waitFor();
  assert.deepEqual(await page.locator(".fact-text").allInnerTexts(), [
    "I have a dog called <i>Rex</i>.",
    "I am a vegan.",
  ]);

  const [file] = await Promise.all([page.waitForEvent("download"), button(page, "Export").click()]);
  assert.deepEqual(JSON.parse(readFileSync(await file.path(), "utf8")), { user: name, facts: await stored(name) });

  await button(page, /^Erase “I have a dog/).click();
  await page.getByText("1 fact").waitFor();
  await button(page, "Erase all").click();
  await button(page, "Cancel").click();
  await button(page, "Close the memory").click();
  assert.match(await persona(), /^Persona\s+I am a vegan\.\s+Remembered/);
  await memory.click();
  await button(page, "Erase all").click();
  await button(page, "Erase").click();
  await page.getByText("No facts yet").waitFor();
  assert.deepEqual(await stored(name), []);
  await page.keyboard.press("Escape");
  assert.match(await persona(), /Nothing found/);
});

pageTest("what was said under one name, or none, is never sent under another", async (page) => {
  const sent = async (/** @type {string} */ message) => {
    const [request] = await Promise.all([page.waitForRequest("**/chat/completions"), ask(page, message)]);
    const { user, messages } = request.postDataJSON();
    return [user, messages.length];
  };
  assert.deepEqual(await sent(DIET), [undefined, 1]);
  await setName(page, " Ada ");
  await page.keyboard.press("Escape");
  assert.deepEqual(await sent("Hello"), ["Ada", 1]);
  // As another tab would.
  await page.evaluate(() => localStorage.setItem("conversant.user", "Bob"));
  assert.deepEqual(await sent("Hello again"), ["Ada", 3]);
  await page.reload();
  await page.locator(".suggestion").first().waitFor();
  assert.deepEqual(await sent("Hello"), ["Bob", 1]);
  await setName(page, "");
  await page.getByText(/^Nothing is remembered/).waitFor();
  assert.equal(await page.locator(".turn").count(), 0);
});

pageTest(
  "a user's key is remembered, and is told why it sees no facts",
  async (page) => {
    await setName(page, "Cy");
    await page.getByText("Only an administrator’s key").waitFor();
    assert.ok(await page.getByLabel("New fact").isHidden());
    await page.keyboard.press("Escape");
    await ask(page, DIET);
    assert.equal((await stored("Cy"))[0]?.text, DIET);
  },
  { key },
);
