// Uses leather with OpenAI's JavaScript SDK, and fails at the first surprise. The model is the test's stand-in.
const assert = require("node:assert/strict");
const { OpenAI } = require("openai");

const user = (content) => ({ role: "user", content });

async function main() {
  const client = new OpenAI();
  const completions = client.chat.completions;

  const names = [];
  for await (const model of client.models.list()) names.push(model.id);
  assert.deepEqual(names, ["helper", "curing/triage"]);
  assert.equal((await client.models.retrieve("curing/triage")).owned_by, "leather");

  const first = await completions.create({ model: "helper", messages: [user("Hello")] });
  assert.equal(first.choices[0].message.content, "2 messages, the last: Hello");
  assert.equal(first.usage.total_tokens, 12);

  // The SDK's own message goes back as history.
  const messages = [user("Hello"), first.choices[0].message, user("Again")];
  const second = await completions.stream({ model: "helper", messages, stream_options: { include_usage: true } }).finalChatCompletion();
  assert.equal(second.choices[0].message.content, "4 messages, the last: Again");
  assert.equal(second.choices[0].finish_reason, "stop");
  assert.equal(second.usage.prompt_tokens, 10);

  const picture = [{ type: "text", text: "Look" }, { type: "image_url", image_url: { url: process.env.PICTURE } }];
  const seen = await completions.create({ model: "helper", messages: [user(picture)] });
  assert.equal(seen.choices[0].message.content, "1 pictures");

  const tools = [{ type: "function", function: { name: "own", parameters: { type: "object" } } }];
  await assert.rejects(completions.create({ model: "helper", messages: [user("Hi")], tools }), { status: 400, param: "tools" });
  await assert.rejects(completions.create({ model: "sorter", messages: [user("Hi")] }), { status: 404, code: "model_not_found" });
  await assert.rejects(new OpenAI({ apiKey: "wrong" }).models.list(), OpenAI.AuthenticationError);
  await assert.rejects(completions.create({ model: "helper", messages: [user("Fail")] }), { status: 500, code: "run_failed" });
  await assert.rejects(completions.stream({ model: "helper", messages: [user("Fail")] }).finalContent(), /no such luck/);
}

main();
