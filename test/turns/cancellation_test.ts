// Takes about 45 s on 0.2 cores.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { Harness } from "../attach/harness.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { type Peer, peers } from "../support/peer.ts";
import { C2C, until, type World } from "../support/world.ts";

const WAIT = { name: "wait_for_message", arguments: { from: "ann", timeout_sec: 100 } };
const ASK = { name: "ask", arguments: { peer_name: "ann", query: "Well?", wait: true } };

async function connect(world: World, bob: Peer, name = "test") {
  const client = new Client({ name, version: "1" });
  await client.connect(
    new StdioClientTransport({ command: C2C, args: ["mcp"], cwd: bob.cwd, env: { ...world.env, ...bob.env } }),
  );
  world.defer(() => client.close());
  return client;
}

function untilWaiting(ann: Peer) {
  return until("the wait", async () => (await ann.json(["list", "--match", "bob"]))[0].waits.length > 0);
}

function untilAsked(ann: Peer) {
  return until("the ask", async () => (await ann.json(["asks"]))[0]?.message_id);
}

scenario("a call that an MCP client has cancelled takes no mail", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const client = await connect(world, bob);
  const cancelOnce = async <T>(call, isBlocked: () => Promise<T>) => {
    const stop = new AbortController();
    const refused = assert.rejects(client.callTool(call, undefined, { signal: stop.signal }));
    const found = await isBlocked();
    stop.abort();
    await Promise.all([refused, client.ping()]);
    return found;
  };

  await cancelOnce(WAIT, () => untilWaiting(ann));
  await ann.ok(["ack", await cancelOnce(ASK, () => untilAsked(ann)), "the answer"]);
  await ann.send("bob", "the match");

  assertShape(
    await bob.json(["poll-inbox"]),
    ["the answer", "the match"].map((content) => ({ content, repeat: undefined })),
  );
});

scenario("attach answers other requests while one blocks in the background, and cancels it", async (world) => {
  const [ann] = await peers(world, "ann"), bob = await Harness.start(world, "bob");
  const blocked = bob.exchange(JSON.stringify({ id: "w", method: "tool", params: WAIT, background: true }));
  await untilWaiting(ann);
  assert.deepEqual((await bob.ask("take")).ids, []);

  assert.deepEqual(await bob.ask("cancel", { id: "w" }), { cancelled: true });

  assertShape(await blocked, { id: "w", error: { cancelled: true } });
  assert.deepEqual(await bob.ask("cancel", { id: "w" }), { cancelled: false });
  await ann.send("bob", "the match");
  assertShape(await bob.ask("take"), { display: "[ann] the match" });
});

scenario("a cancel reaches a request that blocks in order, and one behind it then does nothing", async (world) => {
  const [ann] = await peers(world, "ann"), bob = await Harness.start(world, "bob");
  const request = (id: string, params: object) => bob.exchange(JSON.stringify({ id, method: "call", params }));
  const answers = [request("a", ASK), request("b", { name: "send", arguments: { to_alias: "ann", content: "no" } })];
  const askId = await untilAsked(ann);

  await Promise.all(["b", "a"].map((id) => bob.ask("cancel", { id })));

  assertShape(await Promise.all(answers), [{ error: { cancelled: true } }, { error: { cancelled: true } }]);
  assert.deepEqual(await ann.poll(), ["Well?"]);
  await ann.ok(["ack", askId, "the answer"]);
  assertShape(await bob.wake(), { display: "[ann] the answer" });
});

scenario("a background request settles only its own mail, and ends with the input", async (world) => {
  const [ann] = await peers(world, "ann"), bob = await Harness.start(world, "bob");
  const background = (id: string, params: object) =>
    bob.exchange(JSON.stringify({ id, method: "call", params, background: true }));
  const asked = background("ask", ASK);
  const waiting = background("wait", { ...WAIT, arguments: { from: "human", timeout_sec: 100 } });
  const { message_id } = await ann.json(["ack", await untilAsked(ann), "the answer"]);
  assertShape(await asked, { result: { answer: { content: "the answer" } } });

  await bob.close();

  assertShape(await waiting, { error: { cancelled: true } });
  assertShape((await ann.json(["trace", message_id])).copies, [{ state: "seen" }]);
});

scenario("two agents that wait for each other both return, each with the other's ask", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const anns = ann.c2c(["ask", "bob", "Which port?", "--wait"]);
  await untilAsked(bob);

  const bobs = JSON.parse((await bob.c2c(["ask", "ann", "Which host?", "--wait", "--json"])).stdout);

  assertShape(bobs, { outcome: "open", asked: { from_alias: "ann", content: "Which port?" } });
  assertShape(await anns, { code: 1, stderr: new RegExp(`bob asks you "Which host\\?".*${bobs.message_id}`) });
  for (
    const words of [["--from", "bob", "--reply-to", bobs.asked.ask_id, "--block"], ["--receipt-of", bobs.asked.ask_id]]
  ) {
    assertShape(await ann.c2c(["wait", ...words]), { code: 1, stderr: /bob asks you/ });
  }
  assert.deepEqual([await ann.poll(), await bob.poll()], [["Which host?"], ["Which port?"]]);
});

scenario("a call returns before a client that is known to give up at 60 s does so", async (world) => {
  const [, bob] = await peers(world, "ann", "bob");
  const client = await connect(world, bob, "opencode");

  const { content } = await client.callTool(WAIT, undefined, { timeout: 60_000 });

  assertShape(JSON.parse(content[0].text), { status: "armed", timed_out: true });
});
