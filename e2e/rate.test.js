// The rating page, on a run of two dialogues and two systems.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { button, pageTest } from "./browser.js";
import { address, binary, MODEL } from "./program.js";
import { home, key } from "./server.js";

/** @import { Page } from "playwright-core" */

const MESSAGES = ["I passed my driving test <b>today</b>!", "My cat is ill, and I am <b>so</b> worried."];
const EXPERIMENT = `
settings = { model = "${MODEL}", max-tokens = 12 }
sets = [{ name = "chat", path = "dialogues.jsonl" }]
systems = [{ name = "plain" }, { name = "grounded" }]
`;

const folder = join(home, "rating");
const run = join(folder, "run");
const dialogues = MESSAGES.map((content) => JSON.stringify({ messages: [{ role: "user", content }], response: "Oh!" }));
mkdirSync(folder);
writeFileSync(join(folder, "dialogues.jsonl"), dialogues.join("\n"));
writeFileSync(join(folder, "tiny.toml"), EXPERIMENT);
execFileSync(binary, ["eval", join(folder, "tiny.toml"), "--out", run, "--home", home], { stdio: "pipe" });

/** @type {import("node:child_process").ChildProcess[]} */
const servers = [];
after(() => {
  for (const server of servers) server.kill("SIGKILL");
});

/**
 * Serves a copy of the run, since only one process may write its ratings.
 * @param {string} protocol
 * @param {string[]} options
 */
function serve(protocol, ...options) {
  cpSync(run, join(folder, protocol), { recursive: true });
  const command = ["rate", join(folder, protocol), "--listen", "127.0.0.1:0", ...options];
  const server = spawn(binary, command, { stdio: ["ignore", "pipe", "inherit"] });
  servers.push(server);
  return address(server.stdout);
}

/** @param {string} protocol */
function saved(protocol) {
  const lines = readFileSync(join(folder, protocol, "ratings.jsonl"), "utf8")
    .trim()
    .split("\n");
  return lines.map((line) => JSON.parse(line));
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function begin(page, name) {
  await page.getByLabel("Your name").fill(name);
  await button(page, "Start").click();
}

pageTest(
  "replies are rated blind on scales by keyboard, and a rating can be changed, retried and resumed",
  async (page) => {
    const rate = async (/** @type {string} */ digits) => {
      await page.keyboard.type(digits);
      await page.keyboard.press("Enter");
    };
    await begin(page, "Ada");
    await page.getByText("0 of 4 rated by Ada").waitFor();
    assert.match(await page.locator(".user").innerText(), /<b>\w+<\/b>/);
    assert.doesNotMatch(await page.content(), /grounded|plain/i);
    // Enter saves nothing while a question is open, and 9 answers none.
    await rate("4392");
    await page.locator("h1").click();
    await rate("2100");
    await page.getByText("1 of 4").waitFor();
    const answers = { coherence: 4, informativeness: 3, fluency: 2, empathy: 2, personality: 1, theme: 0 };
    assert.deepEqual(saved("scales")[0].answers, { ...answers, hallucination: 0 });

    await button(page, "Change my last rating").press("Enter");
    await page
      .getByRole("group", { name: /made up/ })
      .getByText("Yes")
      .click();
    await page.route("**/ratings", (route) => route.abort("connectionrefused"), { times: 1 });
    await rate("");
    await page.getByText("This rating is not saved").waitFor();
    await Promise.all([page.waitForResponse("**/ratings"), rate("")]);
    const [first, second] = saved("scales");
    assert.deepEqual([second.task, second.answers], [first.task, { ...answers, hallucination: 2 }]);

    await page.reload();
    await begin(page, "ada");
    for (const done of [1, 2, 3]) {
      await page.getByText(`${done} of 4`).waitFor();
      await rate("1111111");
    }
    await page.getByText("That was the last one").waitFor();
  },
  { site: () => serve("scales"), key: null, expected: /CONNECTION_REFUSED/ },
);

pageTest(
  "pairs are rated on a phone with a key, and a choice goes to the system that wrote the reply",
  async (page) => {
    await begin(page, "Bob");
    await page.getByText("Enter the key").waitFor();
    await page.getByLabel("Key").fill(key);
    await button(page, "Start").tap();
    const [{ rows, cases }] = JSON.parse(readFileSync(join(run, "results.json"), "utf8")).groups;
    assert.equal(rows[1].system, "grounded");
    for (const done of [0, 1]) {
      await page.getByText(`${done} of 2`).waitFor();
      assert.equal(await page.locator("html").evaluate((node) => node.scrollWidth - node.clientWidth), 0);
      const asked = await page.locator(".user").innerText();
      const { answers } = cases[MESSAGES.findIndex((message) => asked.includes(message))];
      const side = await page.locator(".rated").filter({ hasText: answers[1].reply }).locator("h2").innerText();
      await page.getByRole("group").first().getByText(side).tap();
      await page.getByRole("group").last().getByText("Tie").tap();
      await button(page, "Save and continue").tap();
    }
    await page.getByText("That was the last one").waitFor();
    const preferred = { appropriateness: 0, informativeness: 1 };
    assert.deepEqual(
      saved("pairs").map(({ answers }) => answers),
      [preferred, preferred],
    );
  },
  {
    site: () => serve("pairs", "--pairs", "--api-key", key),
    key: null,
    expected: /status of 401/,
    device: { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true },
  },
);
