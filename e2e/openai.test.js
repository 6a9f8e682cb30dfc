// The official Node client, with nothing changed but its base URL.

import assert from "node:assert/strict";
import { test } from "node:test";
import OpenAI from "openai";
import { key, LENDING, removeDocuments, upload, url } from "./server.js";

const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: key, maxRetries: 0 });
const QUESTION = "What is the capital of France?";
/** @satisfies {OpenAI.ChatCompletionCreateParams} */
const request = { model: "conversant:plain", messages: [{ role: "user", content: QUESTION }], max_tokens: 16 };

test("a plain reply answers the question", async () => {
  const { object, choices } = await client.chat.completions.create(request);
  assert.equal(object, "chat.completion");
  assert.equal(choices[0]?.message.role, "assistant");
  assert.match(choices[0].message.content ?? "", /Paris/);
});

test("a stream comes in pieces that make up the plain reply", async () => {
  const stream = client.chat.completions.stream(request);
  let pieces = 0;
  stream.on("content", () => pieces++);
  const [streamed] = (await stream.finalChatCompletion()).choices;
  const [plain] = (await client.chat.completions.create(request)).choices;
  assert.ok(pieces > 2, `${pieces} pieces`);
  assert.equal(streamed?.message.content, plain?.message.content);
  assert.equal(streamed?.finish_reason, plain?.finish_reason);
});

test("usage counts the tokens of a reply that meets its limit", async () => {
  const { usage, choices } = await client.chat.completions.create({ ...request, max_tokens: 3 });
  assert.equal(choices[0]?.finish_reason, "length");
  assert.equal(usage?.completion_tokens, 3);
  assert.ok(usage.prompt_tokens > QUESTION.split(" ").length);
  assert.equal(usage.total_tokens, usage.prompt_tokens + 3);
});

test("a stream ends with usage only when asked to", async () => {
  for (const include_usage of [true, false]) {
    const options = { ...request, max_tokens: 3, stream_options: { include_usage } };
    const chunks = [];
    for await (const chunk of await client.chat.completions.create({ ...options, stream: true })) chunks.push(chunk);
    const counts = chunks.flatMap((chunk) => chunk.usage?.completion_tokens ?? []);
    assert.deepEqual(counts, include_usage ? [3] : []);
    assert.equal(chunks.at(-1)?.choices.length, include_usage ? 0 : 1);
  }
});

test("every content part is read", async () => {
  /** @type {OpenAI.ChatCompletionContentPart[]} */
  const content = [
    { type: "text", text: "I am thinking of Italy." },
    { type: "text", text: "What is its capital?" },
  ];
  const { choices } = await client.chat.completions.create({ ...request, messages: [{ role: "user", content }] });
  assert.match(choices[0]?.message.content ?? "", /Rome/);
});

test("an answer from a document names its source in the text", async (context) => {
  context.after(removeDocuments);
  await upload("lending.md", LENDING);
  const { choices } = await client.chat.completions.create({
    model: "conversant",
    messages: [{ role: "user", content: "How long does a loan last?" }],
  });
  // So small a model may answer in its own words, or leave the passage to be quoted.
  const [answer = "", sources = ""] = choices[0]?.message.content?.split("\n\nSources:\n") ?? [];
  assert.ok(answer.includes("seven days") && answer.includes("[1]"), answer);
  assert.match(sources, /^\[1\] .*lending\.md, line/);
});

test("tools are refused by name", async () => {
  const call = client.chat.completions.create({ ...request, tools: [{ type: "function", function: { name: "now" } }] });
  await assert.rejects(call, { status: 400, param: "tools", message: /tools/ });
});

test("a wrong key is refused", async () => {
  const stranger = client.withOptions({ apiKey: "wrong" });
  await assert.rejects(stranger.chat.completions.create(request), OpenAI.AuthenticationError);
});

test("an unknown model is not found, and gets no vectors", async () => {
  await assert.rejects(client.models.retrieve("no-such-model"), OpenAI.NotFoundError);
  const call = client.embeddings.create({ model: "text-embedding-3-small", input: "cat" });
  await assert.rejects(call, { status: 404, code: "model_not_found" });
});

test("each method is a model", async () => {
  const ids = (await client.models.list()).data.map((model) => model.id);
  for (const id of ["conversant", "conversant:plain", "conversant:knowee-coarse"]) {
    assert.ok(ids.includes(id), `${id} among ${ids}`);
    assert.equal((await client.models.retrieve(id)).id, id);
  }
});

test("embeddings put like texts together, in either encoding", async () => {
  const options = { model: "conversant", input: ["a small cat", "a kitten", "quarterly tax return"] };
  // Unless told otherwise, the client asks for base64 and decodes it.
  const [cat = [], kitten = [], tax = []] = (await client.embeddings.create(options)).data.map((row) => row.embedding);
  const floats = await client.embeddings.create({ ...options, encoding_format: "float" });
  const likeCat = (/** @type {number[]} */ other) => cat.reduce((sum, value, i) => sum + value * (other[i] ?? NaN), 0);
  assert.equal(cat.length, 384);
  assert.ok(likeCat(kitten) > likeCat(tax) + 0.3);
  assert.ok(Math.abs(likeCat(floats.data[0]?.embedding ?? []) - 1) < 1e-3);
});
