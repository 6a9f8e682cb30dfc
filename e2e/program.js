// The program under test, and the model that it is given.

import { join } from "node:path";
import { createInterface } from "node:readline";

export const binary = process.env.CONVERSANT ?? join(import.meta.dirname, "../target/release/conversant");
export const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

/**
 * Where the program says that it listens.
 * @param {import("node:stream").Readable} output
 */
export async function address(output) {
  for await (const line of createInterface(output)) {
    const url = /^listening on (\S+)$/.exec(line)?.[1];
    if (url) return url;
  }
  throw new Error(`${binary} ended before it listened`);
}
