// The page against the real server and model.

import assert from "node:assert/strict";
import { ask, button, chooseFile, ended, hasFocus, pageTest, send } from "./browser.js";
import { documentPaths, key, LENDING, upload } from "./server.js";

pageTest("a file is uploaded, cited with its quote highlighted, and removed", async (page) => {
  await chooseFile(page, "lending.md", LENDING);
  await button(page, "Remove lending.md").waitFor();
  const reply = await ask(page, "How long does a loan last?");
  assert.match(await reply.locator(".prose").innerText(), /seven days/);
  assert.doesNotMatch(await reply.locator(".prose").innerText(), /Sources:/);
  assert.match(await reply.locator("[data-kind=world]").innerText(), /lending\.md, line.*Retrieved/s);

  const mark = button(reply, /^Citation 1: lending\.md/).first();
  await mark.press("Enter");
  const passage = reply.getByRole("group", { name: "Passage 1" });
  assert.match(await passage.locator("mark").innerText(), /seven days/);
  assert.match(await passage.innerText(), /five tools.*safety briefing/s);
  await page.keyboard.press("Escape");
  assert.equal(await passage.count(), 0);
  assert.ok(await hasFocus(mark));

  await button(reply, "Copy").click();
  await button(reply, "Copied").waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /seven days.*\n\[1\] lending\.md/s);

  assert.match(await (await ask(page, "Who painted the Mona Lisa?")).innerText(), /No passage answers this/);

  await button(page, "Remove lending.md").click();
  await button(page, "Cancel").click();
  assert.deepEqual(await documentPaths(), ["uploads/lending.md"]);
  await button(page, "Remove lending.md").click();
  await button(page, "Remove").click();
  await page.getByText("No documents yet").waitFor();
  assert.deepEqual(await documentPaths(), []);
});

pageTest(
  "dropped files are added, and an unreadable one says why it was not",
  async (page) => {
    const dataTransfer = await page.evaluateHandle((text) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([], "blank.md"));
      transfer.items.add(new File([text], "rules & hours.md"));
      return transfer;
    }, LENDING);
    await page.dispatchEvent("main", "drop", { dataTransfer });
    await button(page, "Remove rules & hours.md").waitFor();
    assert.match(await page.locator(".upload .problem").innerText(), /empty|no text/i);
    assert.deepEqual(await documentPaths(), ["uploads/rules & hours.md"]);
  },
  { expected: /status of 422/ },
);

pageTest("markup in a document, and in the reply that quotes it, stays text", async (page) => {
  const hostile = '<img src="x" onerror="document.title=1"> and [this](javascript:document.title=1) stay as they are.';
  await chooseFile(page, "<img src=x>.txt", `Snippets such as ${hostile}\n`);
  await button(page, /^Remove .*img src/).waitFor();
  // This question is answered with each document's opening, so the reply is certain to hold the markup.
  await button(page, /^Ask the documents/).click();
  const reply = await ended(page);
  await button(reply, /^Citation 1/)
    .first()
    .click();
  for (const part of [".prose", ".passage"]) {
    const text = await reply.locator(part).innerText();
    assert.ok(text.includes(hostile), text);
  }
  assert.equal(await page.locator("#workspace :is(img, a, [onerror])").count(), 0);
  assert.equal(await page.title(), "Conversant");
});

pageTest("stop closes the connection and keeps what was written", async (page) => {
  // The server's own limit would end the reply before it could be stopped.
  await page.route("**/chat/completions", (route) =>
    route.continue({ postData: { ...route.request().postDataJSON(), max_tokens: 2000 } }),
  );
  await page.getByLabel("Method", { exact: true }).selectOption("plain");
  await send(page, "Write a very long story about a lighthouse.");
  const written = await page.locator(".prose p").first().innerText();
  const [closed] = await Promise.all([page.waitForEvent("requestfailed"), button(page, "Stop").click()]);
  assert.match(closed.failure()?.errorText ?? "", /ABORTED/);
  const reply = await ended(page);
  assert.match(await reply.innerText(), /You stopped this reply/);
  assert.ok((await reply.locator(".prose").innerText()).startsWith(written));
});

pageTest("a reply that meets the token limit says so", async (page) => {
  await page.getByLabel("Method", { exact: true }).selectOption("plain");
  const reply = await ask(page, "Write a very long story about a lighthouse.");
  assert.match(await reply.innerText(), /ran out of tokens/);
});

pageTest("two methods answer side by side, each with its knowledge, prompt and history", async (page) => {
  await button(page, "Compare").click();
  const replies = await ask(page, "I live in Leeds. I am so scared of tomorrow!");
  const [grounded, plain] = [replies.nth(0), replies.nth(1)];
  assert.deepEqual(await replies.locator("h3").allInnerTexts(), ["Grounded", "Plain"]);
  assert.equal((await grounded.boundingBox())?.y, (await plain.boundingBox())?.y);
  assert.deepEqual(await grounded.locator("dt").allInnerTexts(), ["Emotion", "Topic", "Persona", "Event", "World"]);
  assert.match(await grounded.locator("[data-kind=emotion]").innerText(), /Classified · >?\d+% likely/);
  assert.match(await grounded.locator("[data-kind=topic] dd").innerText(), /^[\w ]+: \w+/);
  assert.match(await grounded.locator("[data-kind=persona]").innerText(), /I live in Leeds\.\s+Quoted/);
  assert.match(await grounded.locator("[data-kind=event]").innerText(), /Nothing found/);

  const earlier = await replies.locator(".prose > :first-child").allInnerTexts();
  assert.notEqual(earlier[0], earlier[1]);
  await ask(page, "Thanks!");
  for (const [side, reply] of [grounded, plain].entries()) {
    await button(reply, "Prompt and timings").click();
    const trace = await reply.locator(".trace").innerText();
    assert.match(trace, /Total\s+[\d.]+ m?s.*<\|im_start\|>user/s);
    assert.ok(trace.includes(earlier[side] ?? assert.fail()), trace);
  }
});

pageTest(
  "a refused key is asked for again, and a user's key cannot change documents",
  async (page) => {
    await upload("lending.md", LENDING);
    const field = page.getByLabel("API key", { exact: true });
    await field.fill("wrong");
    await field.press("Enter");
    await page.getByText("That key was not accepted").waitFor();
    await field.fill(key);
    await field.press("Enter");
    await page.getByText("lending.md").waitFor();
    assert.equal(await button(page, /^(Add|Remove)/).count(), 0);
  },
  { key: null, expected: /status of 401/ },
);

pageTest(
  "on a phone nothing overflows, and the documents are in a drawer",
  async (page) => {
    await button(page, "Compare").tap();
    await ask(page, `Hello ${"x".repeat(80)}`);
    for (const part of ["body", "#scroller", "#composer"]) {
      assert.equal(await page.locator(part).evaluate((node) => node.scrollWidth - node.clientWidth), 0, part);
    }
    assert.ok(await button(page, /^Add documents/).isHidden());
    await button(page, "Documents").tap();
    assert.ok(await button(page.getByRole("dialog"), /^Add documents/).isVisible());
  },
  { device: { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true } },
);
