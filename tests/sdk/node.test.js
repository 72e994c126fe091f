// The Node SDK against `retrylab serve`. RETRYLAB names the binary.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import OpenAI, { toFile } from "openai";
import { zodFunction, zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

const INSTANT = 'latency = { first_token = "0s", per_token = "0s", refusal = "0s" }';
const model = "gpt-6-astra";
const chat = { model, messages: [{ role: "user", content: "Hello, world" }] };
const response = { model, input: "Hello, world" };
const Plan = z.object({
  owner: z.email(),
  id: z.uuid(),
  due: z.iso.datetime(),
  note: z.string().nullable(),
  steps: z.array(z.object({ kind: z.enum(["a", "b"]), count: z.int().min(3) })).min(2),
});

async function serve(t, settings = 'tier = "tier-1"', clock = "manual") {
  const folder = await mkdtemp(join(tmpdir(), "retrylab-"));
  const file = join(folder, "server.toml");
  await writeFile(file, `[server]\n${INSTANT}\n${settings}\n`);
  const options = ["--listen", "127.0.0.1:0", "--clock", clock];
  const server = spawn(process.env.RETRYLAB, ["serve", file, ...options]);
  t.after(() => server.kill());
  t.after(() => rm(folder, { recursive: true }));
  const [line] = await once(createInterface(server.stdout), "line");
  const [baseURL] = line.match(/http:\S+\/v1/);
  const control = async (route, body) => {
    const request = body && { method: "POST", body: JSON.stringify(body) };
    const reply = await fetch(new URL(`/_mock/${route}`, baseURL), request);
    assert.equal(reply.status, 200);
    return reply.json();
  };
  return { client: new OpenAI({ baseURL, apiKey: "sk-test", maxRetries: 0 }), control };
}

test("chat, plain and streamed", async (t) => {
  const { client } = await serve(t);
  const streamed = client.chat.completions.stream({ ...chat, stream_options: { include_usage: true } });
  for (const reply of [await streamed.finalChatCompletion(), await client.chat.completions.create(chat)]) {
    assert.equal(reply.choices[0].message.content.split(" ").length, 16);
    assert.equal(reply.usage.total_tokens, 19);
  }
});

test("responses, plain and streamed", async (t) => {
  const { client } = await serve(t);
  let text = "";
  const stream = client.responses.stream(response);
  stream.on("response.output_text.delta", (event) => (text += event.delta));
  assert.equal((await stream.finalResponse()).output[0].content[0].text, text);
  assert.equal((await client.responses.create(response)).output_text.length, text.length);
  assert.equal(text.split(" ").length, 16);
});

test("structured output and forced tools fit their schema", async (t) => {
  const { client } = await serve(t);
  const parsed = await client.chat.completions.parse({ ...chat, response_format: zodResponseFormat(Plan, "plan") });
  const plan = Plan.parse(parsed.choices[0].message.parsed);
  const text = { format: zodTextFormat(Plan, "plan") };
  assert.deepEqual((await client.responses.parse({ ...response, text })).output_parsed, plan);
  const tools = [zodFunction({ name: "plan", parameters: Plan })];
  const called = await client.chat.completions.stream({ ...chat, tools, tool_choice: "required" }).finalMessage();
  assert.deepEqual(called.tool_calls[0].function.parsed_arguments, plan);
  const flat = [{ type: "function", ...tools[0].function }];
  const item = await client.responses.stream({ ...response, tools: flat, tool_choice: "required" }).finalResponse();
  assert.deepEqual(JSON.parse(item.output[0].arguments), plan);
});

test("embeddings are the same as floats and as base64", async (t) => {
  const { client } = await serve(t);
  const request = { model: "text-embedding-3-large", input: "Hello" };
  const [decoded] = (await client.embeddings.create(request)).data;
  const [floats] = (await client.embeddings.create({ ...request, encoding_format: "float" })).data;
  assert.equal(floats.embedding.length, 3072);
  assert.deepEqual(decoded.embedding, floats.embedding.map(Math.fround));
});

test("models, files and batches", async (t) => {
  const { client, control } = await serve(t, 'tier = "tier-1"\nbatch_turnaround = "1h"');
  assert.equal((await client.models.list()).data[0].id, (await client.models.retrieve(model)).id);
  const endpoint = "/v1/chat/completions";
  const line = JSON.stringify({ custom_id: "a", method: "POST", url: endpoint, body: chat });
  const file = await client.files.create({ file: await toFile(Buffer.from(line), "in.jsonl"), purpose: "batch" });
  const order = { input_file_id: file.id, endpoint, completion_window: "24h" };
  const [kept, cancelled] = [await client.batches.create(order), await client.batches.create(order)];
  await client.batches.cancel(cancelled.id);
  await control("clock", { advance: "1h" });
  const listed = await Array.fromAsync(client.batches.list({ limit: 1 }), (batch) => batch.status);
  assert.deepEqual(listed, ["cancelled", "completed"]);
  const output = await client.files.content((await client.batches.retrieve(kept.id)).output_file_id);
  assert.equal((await output.json()).response.body.usage.total_tokens, 19);
  assert.equal((await client.files.retrieve(file.id)).bytes, line.length);
  await client.files.delete(file.id);
  assert.deepEqual((await client.files.list()).data.map((it) => it.purpose), ["batch_output"]);
});

test("each refusal raises its typed error", async (t) => {
  const { client, control } = await serve(t, 'tier = "tier-1"\nkeys = ["sk-test"]');
  const limits = ["rpm", "tpm", "rpd", "tpd", "too_large"];
  for (const [error, raised, code] of [
    ...limits.map((limit) => [limit, OpenAI.RateLimitError, "rate_limit_exceeded"]),
    ["slow_down", OpenAI.RateLimitError, "slow_down"],
    ["quota", OpenAI.RateLimitError, "insufficient_quota"],
    ["overloaded", OpenAI.InternalServerError, "server_is_overloaded"],
    ["server_error", OpenAI.InternalServerError, null],
    ["no_access", OpenAI.NotFoundError, "model_not_found"],
    ["invalid", OpenAI.BadRequestError, "context_length_exceeded"],
    ["connection", OpenAI.APIConnectionError, undefined],
    ["timeout", OpenAI.APIConnectionTimeoutError, undefined],
  ]) {
    await control("faults", { next: 2, error });
    const options = { timeout: error === "timeout" ? 500 : 30_000 };
    const expected = (thrown) => thrown.constructor === raised && thrown.code === code;
    await assert.rejects(client.chat.completions.create(chat, options), expected, error);
    await assert.rejects(client.responses.create(response, options), expected, error);
  }
  await assert.rejects(client.withOptions({ apiKey: "sk-wrong" }).models.list(), OpenAI.AuthenticationError);
  await assert.rejects(client.responses.create({ model, input: "x".repeat(40 << 20) }), { status: 413 });
});

test("an error inside a stream is raised", async (t) => {
  const { client, control } = await serve(t);
  for (const after_first_token of [false, true]) {
    await control("faults", { next: 2, error: "stream_error", after_first_token });
    for (const [api, request] of [[client.chat.completions, chat], [client.responses, response]]) {
      const stream = await api.create({ ...request, stream: true });
      await assert.rejects(Array.fromAsync(stream), { code: "server_is_overloaded" });
    }
  }
});

for (const form of ["seconds", "milliseconds", "date"]) {
  test(`it waits as a hint in ${form} says, and then passes`, async (t) => {
    // One request each 2 s: the SDK's own first backoff, at most 0.5 s, would be refused again.
    const settings = `rpm = 30\ntpm = "1M"\nwindow = "2s"\nretry_after = "${form}"`;
    const { client, control } = await serve(t, settings, "real");
    await client.chat.completions.create(chat);
    await client.chat.completions.create(chat, { maxRetries: 1 });
    const [, refused, retried] = (await control("requests")).requests;
    assert.deepEqual([refused.status, retried.status], [429, 200]);
    assert.ok(retried.time - refused.time >= refused.retry_after - 0.002);
  });
}
