// Takes about 10 s on 0.9 cores.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Harness } from "../attach/harness.ts";
import { scenario } from "../support/checks.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { lines } from "../support/lines.ts";
import { type Json, Peer } from "../support/peer.ts";
import { Machine, Relay } from "../support/relay.ts";
import { C2C, until } from "../support/world.ts";
import { FRAMING, linesOf, mutationsOf, nastyText, nastyValue, samples, SIGN_OF_A_BUG } from "./values.ts";

/** A value of the type that a tool's schema asks for, and that is likely to get past the first checks. */
function plausible(name: string, schema: Json, id: string): fc.Arbitrary<Json> {
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (schema.type === "boolean") return fc.boolean();
  if (schema.type === "array") return fc.array(nastyText, { maxLength: 2 });
  if (schema.type !== "string") return fc.constantFrom(0, 1, 1000, 2 ** 31, 2 ** 53 - 1);
  if (/room/.test(name)) return fc.constant("dev");
  if (/_id$|reply_to/.test(name)) return fc.constant(id);
  return /alias|peer|^from$/.test(name)
    ? fc.constantFrom("ann", "bob", "human")
    : fc.constantFrom("10m", "* * * * *", "UTC", "x");
}

scenario("attach answers every line, of any tool with any input, with no bug's error", async (world) => {
  const bob = await Peer.register(world, "bob"), ann = await Harness.start(world, "ann");
  const { message_id } = await bob.json(["ask", "ann", "Well?"]);
  // Those that are not pre-approved start programs or change who this is; those that wait would only be slow.
  const tools = (await ann.ask("tools", { all: true })).filter(({ pre_approved, name }) =>
    pre_approved && !/wait_for|register|rename/.test(name)
  );
  const calls = tools.map(({ name, input_schema: { properties = {}, required = [] } }) => {
    const fields = Object.entries(properties).filter(([field]) => field !== "wait").map(([field, schema]) => [
      field,
      fc.oneof({ weight: 3, arbitrary: plausible(field, schema, message_id) }, { weight: 1, arbitrary: nastyValue }),
    ]);
    const params = fc.record({
      name: fc.constant(name),
      arguments: fc.record(Object.fromEntries(fields), { requiredKeys: required }),
    });
    return fc.record({ id: fc.constant(1), method: fc.constantFrom("tool", "call"), params });
  });
  const others = [
    { method: "turn", params: { origin: "wake", prompt: "hi" } },
    { method: "settle", params: { ids: [message_id] } },
    { method: "obstacle", params: { reason: "asleep" } },
    { method: "idle", params: { answer: "done" } },
    { method: "take", params: {} },
  ].map((request) => mutationsOf({ id: 1, ...request }));
  let succeeded = 0;
  for (const line of await samples(linesOf(fc.oneof(...calls, ...others)), 2500)) {
    const { result, error } = await ann.exchange(line);
    const complaint = error?.message ?? (result.is_error ? result.text : "");
    assert.doesNotMatch(complaint, SIGN_OF_A_BUG, `${complaint} for ${line.slice(0, 600)}`);
    if (!complaint) succeeded++;
  }
  assert.ok(succeeded > 300, `only ${succeeded} got past the checks`);
  await bob.ok(["health"]);
});

scenario("an address reaches the one whom it names or is refused, and no body leaves its envelope", async (world) => {
  const [ann, bob] = [await Harness.start(world, "ann"), await Harness.start(world, "bob")];
  const send = (to_alias: string, content: string) =>
    ann.request("call", { name: "send", arguments: { to_alias, content } });
  for (const address of await samples(nastyText, 1500)) {
    const { result, error } = await send(address, "x");
    if (error) assert.doesNotMatch(error.message, SIGN_OF_A_BUG, address);
    if (!result) continue;
    const named = address.toLowerCase().split(",").map((name) => name.trim().replace(/^@/, ""));
    for (const name of named) assert.match(name, /^(bob|human|[\w.-]+@[\da-f]{12,16})$/);
    assert.equal(result.to.toLowerCase(), [...new Set(named)].join());
  }
  await bob.ask("call", { name: "poll_inbox" });

  for (const body of await samples(fc.array(nastyText, { minLength: 1, maxLength: 6 }), 300)) {
    await send("bob", `${body.join("")}.`);
    const { text, display, ids } = await bob.ask("turn", { origin: "person" });
    assert.equal(text.match(FRAMING).length, 4, text);
    assert.deepEqual(envelopesIn(text).map(({ attributes }) => attributes.from), ["ann"]);
    assert.ok(![text, display].some((shown) => ["\0", "\x1b", "\u202e"].some((control) => shown.includes(control))));
    await bob.ask("settle", { ids });
    await bob.ask("idle");
  }
});

scenario("the MCP server outlasts any line", async (world) => {
  const ann = await Peer.register(world, "ann");
  const valid = [
    {
      method: "initialize",
      params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "x", version: "1" } },
    },
    {
      method: "tools/call",
      params: { name: "send", arguments: { to_alias: "human", content: "hi" }, _meta: { threadId: "t" } },
    },
    { method: "tools/list", params: { cursor: "" } },
    { method: "notifications/cancelled", params: { requestId: 1 } },
  ].map((request) => mutationsOf({ jsonrpc: "2.0", id: 1, ...request }));
  const last = JSON.stringify({
    jsonrpc: "2.0",
    id: "last",
    method: "tools/call",
    params: { name: "whoami", arguments: {} },
  });
  const malformed = '{"jsonrpc":"2.0","id":"malformed","method":"tools/list","params":0}';
  const stdin = [malformed, ...await samples(linesOf(fc.oneof(...valid)), 1000), last, ""].join("\n");
  const { stdout, stderr } = await ann.ok(["mcp"], { stdin });
  assert.equal(SIGN_OF_A_BUG.exec(stdout + stderr)?.[0], undefined, stderr.slice(0, 2000));
  const answers = stdout.trim().split("\n").map((line) => JSON.parse(line));
  assert.equal(answers.find(({ id }) => id === "malformed").error.code, -32600);
  assert.match(answers.find(({ id }) => id === "last").result.content[0].text, /ann/);
});

scenario("the subscribe daemon answers every line", async (world) => {
  const machine = await Machine.on(world, await Relay.start(world), "laptop"), path = `${world.dir}/daemon`;
  await machine.ok(["relay", "identity", "init"]);
  machine.world.spawn([C2C, "relay", "subscribe-daemon", "--socket", path]);
  const connection = (await until("the socket", () => Deno.connect({ transport: "unix", path }).catch(() => {})))!;
  const writer = connection.writable.getWriter(), heard = lines(connection.readable);
  const valid = ["register", "deregister", "list"].map((cmd) => mutationsOf({ cmd, alias: "bob", id: "1", all: true }));
  for (const line of await samples(linesOf(fc.oneof(...valid)), 1000)) {
    await writer.write(new TextEncoder().encode(`${line}\n`));
    assert.equal(typeof JSON.parse((await heard.next()).value).ok, "boolean", line);
  }
  await heard.return(undefined);
});
