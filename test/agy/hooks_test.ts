import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { scenario } from "../support/checks.ts";
import { bodiesIn, envelopesIn } from "../support/envelopes.ts";
import { stateHome } from "../support/layout.ts";
import { Peer } from "../support/peer.ts";
import type { World } from "../support/world.ts";

/** A conversation whose hooks the test fires. It leaves the receiver to a sidecar, and has none. */
async function conversation(world: World) {
  const peer = new Peer(world, { sessionId: "talk", env: { C2C_AGY_SIDECAR: "talk" } });
  const fire = async (event: string, fields: object = {}) => {
    const stdin = JSON.stringify({ conversationId: "talk", cwd: world.home, hookEventName: event, ...fields });
    const { stdout, stderr } = await peer.ok(["hook", "agy", event], { stdin });
    assert.equal(stderr, "");
    return JSON.parse(stdout);
  };
  const injected = async () => (await fire("PreInvocation")).injectSteps?.[0].userMessage ?? "";
  await injected();
  return Object.assign(peer, { fire, injected, alias: (await peer.json(["whoami"])).alias });
}

scenario("mail given at agy's stop is settled only once its model has answered, and else repeated", async (world) => {
  const [agy, ann] = [await conversation(world), await Peer.register(world, "ann")];
  const { message_id } = await ann.send(agy.alias, "at the stop");
  const state = async () => (await ann.json(["trace", message_id])).copies[0].state;
  assert.deepEqual(await agy.fire("PostToolUse"), {});

  const { decision, reason } = await agy.fire("Stop", { terminationReason: "NO_TOOL_CALL" });
  assert.deepEqual([decision, bodiesIn(reason)], ["continue", ["at the stop"]]);
  assert.equal(await agy.injected(), "");
  assert.deepEqual(await agy.fire("Stop", { terminationReason: "USER_CANCELED" }), {});
  assert.equal(await state(), "stored");

  assert.equal(envelopesIn(await agy.injected())[0].attributes.repeat, "true");
  await agy.injected();
  assert.equal(await state(), "seen");
});

scenario("the next turn's first request is no proof for mail of a turn that agy ended with no hook", async (world) => {
  const [agy, ann] = [await conversation(world), await Peer.register(world, "ann")];
  await ann.send(agy.alias, "into an interrupt");
  await agy.fire("PreInvocation", { invocationNum: 1 });

  const { injectSteps } = await agy.fire("PreInvocation", { invocationNum: 0 });

  assert.equal(envelopesIn(injectSteps[0].userMessage)[0].attributes.repeat, "true");
});

scenario("only a loopback address from the conversation's own shell is kept", async (world) => {
  const agy = await conversation(world), file = join(stateHome(world), "agy", "talk", "agy-env.json");
  const inShell = (id: string, address: string) => ({
    env: { ANTIGRAVITY_CONVERSATION_ID: id, ANTIGRAVITY_LS_ADDRESS: address, ANTIGRAVITY_CSRF_TOKEN: "the-token" },
  });
  await agy.ok(["whoami"], inShell("talk", "elsewhere.invalid:1"));
  await agy.ok(["whoami"], inShell("another", "localhost:1"));
  assert.ok(!existsSync(file));

  await agy.ok(["whoami"], inShell("talk", "localhost:1"));

  const { ls_address, conversation_id } = JSON.parse(Deno.readTextFileSync(file));
  assert.deepEqual([ls_address, conversation_id], ["localhost:1", "talk"]);
});

scenario("install agy keeps other tools' hooks, replaces upstream's, and is undone by uninstall", async (world) => {
  const ann = await Peer.register(world, "ann"), path = join(world.home, ".gemini", "config", "hooks.json");
  const group = (command: string) => ({ Stop: [{ type: "command", command }] });
  const before = JSON.stringify({ lint: group("lint"), "c2c-hooks": group("c2c hook agy Stop") }, null, 4);
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, before);

  await ann.ok(["install", "agy", "--with-mcp"]);

  const hooks = JSON.parse(Deno.readTextFileSync(path));
  assert.deepEqual(Object.keys(hooks).sort(), ["c2c", "lint"]);
  assert.deepEqual(Object.keys(hooks.c2c), ["SessionStart", "PreInvocation", "Stop"]);
  await ann.ok(["uninstall", "agy"]);
  assert.deepEqual(JSON.parse(Deno.readTextFileSync(path)), JSON.parse(before));
  assert.ok(!existsSync(join(dirname(path), "mcp_config.json")));
});

scenario("doctor names a hooks file that agy would drop, and an alias without its prefix", async (world) => {
  const agy = await conversation(world), path = join(world.home, ".gemini", "config", "hooks.json");
  await agy.ok(["install", "agy"]);
  assert.doesNotMatch((await agy.c2c(["doctor"])).stdout, /ALIAS|DISABLED/);
  const hooks = JSON.parse(Deno.readTextFileSync(path));
  Deno.writeTextFileSync(path, JSON.stringify({ c2c: { ...hooks.c2c, enabled: false } }));
  assert.match((await agy.c2c(["doctor"])).stdout, /DISABLED.*switched off/);
  Deno.writeTextFileSync(path, JSON.stringify({ $schema: "hooks", ...hooks }));
  assert.match((await agy.c2c(["doctor"])).stdout, /DISABLED.*"\$schema" at its top level/);
  Deno.writeTextFileSync(path, `// mine\n${Deno.readTextFileSync(path)}`);
  await agy.ok(["rename", "borrowed"]);

  const { code, stdout } = await agy.c2c(["doctor"]);

  assert.equal(code, 1);
  assert.match(stdout, /DISABLED.*not strict JSON/);
  assert.match(stdout, /ALIAS.*"borrowed"/);
});
