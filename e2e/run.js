// Starts one server in a temporary home, runs every suite against it, and stops it.
// Arguments choose suites, such as `node e2e/run.js page.test.js test_openai.py`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { address, binary, MODEL } from "./program.js";

const here = import.meta.dirname;
const keys = { E2E_KEY: "user-key-for-tests", E2E_ADMIN_KEY: "admin-key-for-tests" };
const suites = process.argv.length > 2 ? process.argv.slice(2) : readdirSync(here).filter(isSuite);

/** @param {string} name */
function isSuite(name) {
  return /^test_.*\.py$|\.test\.js$/.test(name);
}

/**
 * @param {string} suite
 * @param {string} url
 */
async function passes(suite, url) {
  const [program, ...options] = suite.endsWith(".py")
    ? [process.env.PYTHON ?? "python3", "-m", "unittest", "--verbose"]
    : [process.execPath, "--test", "--test-reporter=spec", "--test-timeout=300000"];
  // A suite runs in this folder, where a relative path would not find the program.
  const path = existsSync(binary) ? resolve(binary) : binary;
  const env = { ...process.env, ...keys, E2E_URL: url, E2E_HOME: home, CONVERSANT: path };
  const [status] = await once(spawn(program ?? "", [...options, suite], { cwd: here, env, stdio: "inherit" }), "exit");
  return status === 0;
}

const home = mkdtempSync(join(tmpdir(), "conversant-e2e-"));
const settings = {
  listen: "127.0.0.1:0",
  home,
  model: MODEL,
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
