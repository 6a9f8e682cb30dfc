// The page against scripted answers, for what a healthy server and a small model do not produce on demand.

import assert from "node:assert/strict";
import { ask, button, ended, pageTest } from "./browser.js";

/** @import { Page, Route } from "playwright-core" */

const event = (/** @type {object} */ data) => `data: ${JSON.stringify(data)}\n\n`;
const text = (/** @type {string} */ content) => event({ choices: [{ delta: { content } }] });
const record = { knowledge: [], citations: [], dropped: [], grounding: "none", seconds: { total: 1 } };
const END = `${event({ choices: [{ delta: {}, finish_reason: "stop" }], conversant: record })}data: [DONE]\n\n`;
const stream = (/** @type {string} */ body) => (/** @type {Route} */ route) =>
  route.fulfill({ contentType: "text/event-stream", body });

/**
 * @param {Page} page
 * @param {(route: Route) => Promise<void>} answer
 */
function script(page, answer) {
  return page.route("**/chat/completions", answer);
}

/** @type {[string, (route: Route) => Promise<void>, RegExp][]} */
const FAILURES = [
  ["a stream that just ends", stream(text("Half a")), /Half a.*cut off/s],
  ["a stream that ends inside its last event", stream(text("Half a") + END.slice(0, 30)), /Half a.*cut off/s],
  ["an error event", stream(text("Half a") + event({ error: { message: "no memory" } })), /cut off\. No memory/],
  ["a full queue", (route) => route.fulfill({ status: 429, headers: { "Retry-After": "3" } }), /busy.*3 seconds/],
  ["a proxy's error page", (route) => route.fulfill({ status: 502, body: "<h1>Bad gateway</h1>" }), /status 502/],
  ["a server that is down", (route) => route.abort("connectionrefused"), /can’t be reached/],
];

for (const [name, answer, shown] of FAILURES) {
  pageTest(
    `${name} is reported, and can be tried again`,
    async (page) => {
      await script(page, answer);
      const reply = await ask(page, "Hello");
      assert.match(await reply.innerText(), shown);
      await script(page, stream(text("All of it.") + END));
      await button(reply, "Try again").click();
      await ended(page);
      assert.equal(await reply.locator(".prose").innerText(), "All of it.");
      assert.equal(await reply.locator(".notice").count(), 0);
    },
    { expected: /status of (429|502)|CONNECTION_REFUSED/ },
  );
}

pageTest("Markdown becomes a few safe elements, and all else stays text", async (page) => {
  const link = (/** @type {string} */ href, label = href) =>
    `<a href="${href}" title="${href}" target="_blank" rel="noopener noreferrer">${label}</a>`;
  /** @type {[string, string][]} */
  const cases = [
    ["# Title\n**a** *b* _c_ `*d*`", "<h4>Title</h4><p><strong>a</strong> <em>b</em> <em>c</em> <code>*d*</code></p>"],
    ["***a*** **b** and **c**", "<p><strong><em>a</em></strong> <strong>b</strong> and <strong>c</strong></p>"],
    ["2*3*4, a * b, snake_case_name, argv[1] [7]", "<p>2*3*4, a * b, snake_case_name, argv[1] [7]</p>"],
    ["3. a\n   - b\n\n4. c\n\nd", '<ol start="3"><li>a<ul><li>b</li></ul></li><li>c</li></ol><p>d</p>'],
    ["Said:\n> a\n>\n> b", "<p>Said:</p><blockquote><p>a</p><p>b</p></blockquote>"],
    ["```html\n<b>\n\n# x", '<pre tabindex="0"><code>&lt;b&gt;\n\n# x</code></pre>'],
    ["See https://example.com/a_b_c.", `<p>See ${link("https://example.com/a_b_c")}.</p>`],
    ["![chart](https://example.com/a.png)", `<p>${link("https://example.com/a.png", "chart")}</p>`],
    ["[a](javascript:alert(1)) [b](data:text/html,x)", "<p>[a](javascript:alert(1)) [b](data:text/html,x)</p>"],
    ["**<img src=x onerror=alert(1)>**", "<p><strong>&lt;img src=x onerror=alert(1)&gt;</strong></p>"],
  ];
  for (const [source, html] of cases) {
    await script(page, stream(text(source) + END));
    assert.equal(await (await ask(page, "Hello")).locator(".prose").innerHTML(), html);
  }
});

pageTest("copied words are underlined in plain text until that is turned off, also after a reload", async (page) => {
  const said = "🙂 Use *a* <b> /dev/_sd_ [1] or 𝒳 argv[1] [7]. [1]";
  const passage = "Use /dev/_sd_ or 𝒳 argv.";
  const citations = [{ number: 1, path: "/disks.md", heading: "Disks", lines: [1, 1], quote: passage, passage }];
  const copied = [
    [10, 23],
    [31, 37],
  ];
  const conversant = { ...record, reply: said, grounding: "cited", citations, copied };
  await script(page, stream(text(said) + event({ choices: [{ delta: {}, finish_reason: "stop" }], conversant })));
  const reply = await ask(page, "Which disk?");
  const words = reply.locator(".prose mark");
  const box = reply.getByRole("checkbox", { name: /^Underline words copied from/ });
  const underline = () => words.first().evaluate((node) => getComputedStyle(node).textDecorationLine);
  assert.equal(await reply.locator(".prose").innerText(), "🙂 Use *a* <b> /dev/_sd_ 1 or 𝒳 argv[1] [7]. 1");
  assert.deepEqual(await words.allInnerTexts(), ["<b> /dev/_sd_", "𝒳 argv"]);
  assert.equal(await underline(), "underline");
  await button(reply, /^Citation 1/)
    .first()
    .click();
  await reply.getByRole("group", { name: "Passage 1" }).waitFor();
  await button(reply, "Copy").click();
  await button(reply, "Copied").waitFor();
  assert.equal((await page.evaluate(() => navigator.clipboard.readText())).split("\n")[0], said);

  await box.uncheck();
  assert.equal(await underline(), "none");
  await page.reload();
  assert.equal(await box.isChecked(), false);
  assert.equal(await underline(), "none");
  await box.press("Space");
  assert.equal(await underline(), "underline");

  await script(page, stream(text("Yes.") + END));
  assert.equal(await (await ask(page, "Sure?")).getByRole("checkbox").count(), 0);
});

pageTest("events are read whole from a stream that is split at every byte", async (page) => {
  const read = await page.evaluate(async (module) => {
    const { events } = await import(module);
    const bytes = new TextEncoder().encode(": alive\n\ndata: café ☕\r\n\r\ndata: a\ndata: b\n\ndata: cut");
    const body = new ReadableStream({
      start(controller) {
        for (const byte of bytes) controller.enqueue(Uint8Array.of(byte));
        controller.close();
      },
    });
    const all = [];
    for await (const data of events(body)) all.push(data);
    return all;
  }, "/web/events.js");
  assert.deepEqual(read, ["café ☕", "a\nb"]);
});

pageTest("a conversation outlasts a reload, without its unanswered messages, until a new one starts", async (page) => {
  /** @type {string[]} */
  let sent = [];
  await script(page, (route) => {
    sent = route
      .request()
      .postDataJSON()
      .messages.map((/** @type {{content: string}} */ each) => each.content);
    return stream(sent.at(-1) === "Lost" ? "" : text("Yes.") + END)(route);
  });
  await ask(page, "One");
  await ask(page, "Lost");
  await page.reload();
  await page.getByText("Yes.").waitFor();
  await ask(page, "Two");
  assert.deepEqual(sent, ["One", "Yes.", "Two"]);
  await button(page, "New conversation").click();
  await ask(page, "Three");
  assert.deepEqual(sent, ["Three"]);
});

pageTest("thousands of documents are drawn a page at a time, and all can be found", async (page) => {
  const data = Array.from({ length: 5000 }, (_, n) => ({ path: `/notes/${n}.md`, passages: 1, skipped: null }));
  await page.route("**/v1/documents", (route) => route.fulfill({ json: { data } }));
  await page.reload();
  await button(page, "Show more").click();
  assert.equal(await page.locator(".document").count(), 200);
  await page.getByRole("searchbox").fill("4999");
  assert.deepEqual(await page.locator(".document .file-name").allInnerTexts(), ["4999.md"]);
});

pageTest("the theme follows the system until the other is chosen, which is remembered", async (page) => {
  const scheme = () => page.evaluate(() => getComputedStyle(document.body).colorScheme);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.getByRole("button", { name: "Dark theme", pressed: true }).waitFor();
  assert.equal(await scheme(), "dark");
  await button(page, "Dark theme").click();
  await page.reload();
  assert.equal(await scheme(), "light");
});
