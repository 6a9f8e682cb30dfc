// Starts one server in a temporary home, runs every suite against it, and stops it.
// Arguments choose suites, such as `node e2e/run.js page.test.js test_openai.py`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const here = import.meta.dirname;
const binary = process.env.CONVERSANT ?? join(here, "../target/release/conversant");
const keys = { E2E_KEY: "user-key-for-tests", E2E_ADMIN_KEY: "admin-key-for-tests" };
const suites = process.argv.length > 2 ? process.argv.slice(2) : readdirSync(here).filter(isSuite);

/** @param {string} name */
function isSuite(name) {
  return /^test_.*\.py$|\.test\.js$/.test(name);
}

/** @param {import("node:stream").Readable} output */
async function address(output) {
  for await (const line of createInterface(output)) {
    const url = /^listening on (\S+)$/.exec(line)?.[1];
    if (url) return url;
  }
  throw new Error(`${binary} ended before it listened`);
}

/**
 * @param {string} suite
 * @param {string} url
 */
async function passes(suite, url) {
  const [program, ...options] = suite.endsWith(".py")
    ? [process.env.PYTHON ?? "python3", "-m", "unittest", "--verbose"]
    : [process.execPath, "--test", "--test-reporter=spec", "--test-timeout=300000"];
  const env = { ...process.env, ...keys, E2E_URL: url };
  const [status] = await once(spawn(program ?? "", [...options, suite], { cwd: here, env, stdio: "inherit" }), "exit");
  return status === 0;
}

const home = mkdtempSync(join(tmpdir(), "conversant-e2e-"));
const settings = {
  listen: "127.0.0.1:0",
  home,
  model: "HuggingFaceTB/SmolLM2-135M-Instruct",
  temperature: "0",
  "max-tokens": "40",
  "api-key": keys.E2E_KEY,
  "admin-key": keys.E2E_ADMIN_KEY,
};
const options = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
const server = spawn(binary, ["serve", ...options], { stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => {
  server.kill("SIGKILL");
  rmSync(home, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const url = await address(server.stdout);
const failed = [];
// One at a time, since they share the server's documents.
for (const suite of suites) if (!(await passes(suite, url))) failed.push(suite);
if (failed.length > 0) console.error(`failed: ${failed.join(", ")}`);
process.exit(failed.length > 0 ? 1 : 0);
