// The command lines of the public pi and Hermes plugins, as they run them.
import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { Host } from "../support/host.ts";
import { doorbell, sessionsRoot, stamp } from "../support/layout.ts";
import { contents, type Json, Peer, peers } from "../support/peer.ts";
import type { World } from "../support/world.ts";

/** The errors on which pi tries its next broker. */
const UNKNOWN_RECIPIENT = /not[_ ]?registered|unknown[_ ]?alias|alias[_ ]?not[_ ]?found/i;

/** Starts a session in pi, and gives the options for calls to its repository's broker and to the shared one. */
async function startSession(world: World, pi: Host, alias: string, sessionId = `${alias}-uuid`) {
  const repo = { env: { C2C_MCP_SESSION_ID: sessionId } };
  const shared = { env: { ...repo.env, C2C_MCP_BROKER_ROOT: sessionsRoot(world) } };
  const register = ["register", "--alias", alias, "--session-id", sessionId];
  assertShape(await pi.json(register), { alias, session_id: sessionId });
  assertShape(await pi.json(register, shared), { alias, session_id: sessionId });
  const poll = async (...flags: string[]): Promise<Json[]> => [
    ...await pi.json(["poll-inbox", "--session-id", sessionId, ...flags], repo),
    ...await pi.json(["poll-inbox", "--session-id", sessionId, ...flags], shared),
  ];
  return { repo, shared, poll, sessionId };
}

async function piBesideBob(world: World) {
  const cwd = await world.repo();
  const pi = await Host.start(world, "pi", { cwd });
  return { pi, ...await startSession(world, pi, "pi-1a2b3c"), bob: await Peer.register(world, "bob", { cwd }) };
}

scenario("pi registers in two brokers, is alive in both, and dies with its process", async (world) => {
  const { pi, repo, shared, bob, sessionId } = await piBesideBob(world);
  const row = { alias: "pi-1a2b3c", session_id: sessionId, alive: true, registered_at: Number };
  for (const broker of [repo, shared]) {
    assertShape(await pi.json(["whoami"], broker), { alias: "pi-1a2b3c", session_id: sessionId });
    assertShape((await pi.json(["list"], broker)).filter((peer: Json) => peer.alias !== "bob"), [row]);
  }
  assertShape(await pi.json(["whoami"], { env: { PI_SESSION_ID: "1a2b3c-uuid" } }), { alias: "pi-1a2b3c" });
  await pi.quit();
  assert.deepEqual(aliases(await bob.json(["list"])), ["bob"]);
}, needs("git", "ps"));

scenario("mail for pi rings the doorbell that it watches and arrives once over its two polls", async (world) => {
  const { poll, bob, sessionId } = await piBesideBob(world);
  const bell = doorbell(sessionsRoot(world), sessionId);
  const quiet = stamp(bell);
  assert.deepEqual([await poll(), stamp(bell)], [[], quiet]);
  const { ts, wake } = await bob.send("pi-1a2b3c", "hi");
  assertShape(wake, { expected: null, reason: /plugin/ });
  assert.notEqual(stamp(bell), quiet);
  const row = { from_alias: "bob", to_alias: "pi-1a2b3c", content: "hi", ts };
  assertShape((await poll("--peek"))[0], row);
  assertShape(await poll(), [row]);
}, needs("git", "ps"));

scenario("pi's send through the shared broker finds its neighbour before a namesake elsewhere", async (world) => {
  const { pi, shared, bob } = await piBesideBob(world);
  const namesake = await Peer.register(world, "bob", { cwd: await world.repo("web"), sessionId: "other-bob" });
  await pi.ok(["send", "--from", "pi-1a2b3c", "--", "bob", "-hi"], shared);
  assertShape(await bob.json(["poll-inbox"]), [{ from_alias: "pi-1a2b3c", content: "-hi" }]);
  assert.deepEqual(await namesake.poll(), []);
}, needs("git", "ps"));

scenario("only an unknown recipient fails in the words that send pi on to its next broker", async (world) => {
  const { pi, repo, shared } = await piBesideBob(world);
  for (const broker of [shared, repo]) {
    const send = (from: string, to: string) => pi.c2c(["send", "--from", from, "--", to, "hi"], broker);
    assertShape(await send("pi-1a2b3c", "nobody"), { code: 1, stderr: UNKNOWN_RECIPIENT });
    for (const { code, stderr } of [await send("pi-1a2b3c", "pi-1a2b3c"), await send("nobody", "bob")]) {
      assert.equal(code, 1);
      assert.doesNotMatch(stderr, UNKNOWN_RECIPIENT);
    }
  }
}, needs("git", "ps"));

scenario("pi's broadcasts arrive, and a newer status replaces an unread one", async (world) => {
  const { pi, repo, bob } = await piBesideBob(world);
  const status = (state: string) =>
    `<c2c event="status" from="pi-1a2b3c" state="${state}" since="2026-01-01T00:00:00.000Z" ttl_ms="60000" />`;
  await pi.ok(["send-all", "--", status("processing")], repo);
  await pi.ok(["send-all", "--from", "pi-1a2b3c", "--", "everyone"], repo);
  await pi.ok(["send-all", "--from", "pi-1a2b3c", "--exclude", "ann,bob", "--", "the others"], repo);
  await pi.ok(["send-all", "--", status("idle")], repo);
  assert.deepEqual(await bob.poll(), ["everyone", status("idle")]);
}, needs("git", "ps"));

scenario("pi joins, posts in, reads and leaves a room", async (world) => {
  const { pi, repo, poll, bob } = await piBesideBob(world);
  await bob.ok(["rooms", "join", "dev"]);
  await pi.ok(["rooms", "join", "--alias", "pi-1a2b3c", "--", "dev"], repo);
  await poll();
  await pi.ok(["rooms", "send", "--from", "pi-1a2b3c", "--", "dev", "-hi"], repo);
  await bob.ok(["rooms", "send", "dev", "hello"]);
  assertShape((await poll()).at(-1), { from_alias: "bob", to_alias: "pi-1a2b3c#dev", content: "hello" });
  assertShape(await pi.json(["rooms", "my-rooms"], repo), [{ room_id: "dev" }]);
  assert.deepEqual(contents(await pi.json(["rooms", "history", "--limit", "2", "--", "dev"], repo)), ["-hi", "hello"]);
  await pi.ok(["rooms", "leave", "--alias", "pi-1a2b3c", "--", "dev"], repo);
  assert.deepEqual(await pi.json(["rooms", "my-rooms"], repo), []);
}, needs("git", "ps"));

scenario(
  "after /new the same pi takes its alias and unread mail to a new session, and no other pi can",
  async (world) => {
    const { pi, bob } = await piBesideBob(world);
    await bob.send("pi-1a2b3c", "before");
    const rival = await Host.start(world, "pi", { cwd: bob.cwd });
    assert.equal((await rival.c2c(["register", "--alias", "pi-1a2b3c", "--session-id", "pi-rival"])).code, 1);
    const { poll } = await startSession(world, pi, "pi-1a2b3c", "pi-next");
    await bob.send("pi-1a2b3c", "after");
    assert.deepEqual(contents(await poll()), ["before", "after"]);
  },
  needs("git", "ps"),
);

scenario(
  "sibling roots stay apart though their sessions share a parent and an id, as in pi's own tests",
  async (world) => {
    const node = await Host.start(world, "node");
    const inRoot = (root: string, id: string) => ({
      env: { C2C_MCP_BROKER_ROOT: join(world.dir, root), C2C_MCP_SESSION_ID: id },
    });
    for (const [root, id, alias] of [["one", "s1", "ann"], ["one", "s2", "bob"], ["two", "s2", "rob"]] as const) {
      await node.ok(["register", "--alias", alias, "--session-id", id], inRoot(root, id));
    }
    assertShape(await node.json(["list"], inRoot("one", "s1")), [{ alive: true }, { alive: true }]);
    await node.ok(["send", "--from", "ann", "--", "bob", "hi"], inRoot("one", "s1"));
    assertShape(await node.c2c(["send", "--", "rob", "hi"], inRoot("one", "s1")), {
      code: 1,
      stderr: UNKNOWN_RECIPIENT,
    });
    assert.deepEqual(await node.json(["poll-inbox", "--session-id", "s2"], inRoot("two", "s2")), []);
    assertShape(await node.json(["poll-inbox", "--session-id", "s2"], inRoot("one", "s2")), [{ content: "hi" }]);
  },
  needs("ps"),
);

async function startHermes(world: World) {
  const env = { C2C_MCP_CLIENT_TYPE: "hermes", C2C_MCP_SESSION_ID: "hermes-session" };
  const hermes = await Host.start(world, "python3", { env });
  assert.equal((await hermes.c2c(["whoami", "--json"])).code, 1);
  const generated = { C2C_MCP_AUTO_REGISTER_ALIAS: "hermes-0a1b2c3d", C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN: "1" };
  assertShape(await hermes.json(["register"], { env: generated }), { alias: "hermes-0a1b2c3d" });
  return hermes;
}

scenario("Hermes finds its doorbell through health, then peeks and acknowledges by id", async (world) => {
  const hermes = await startHermes(world);
  const [bob] = await peers(world, "bob");
  const bell = doorbell((await hermes.json(["health"])).broker_root, "hermes-session");
  const quiet = stamp(bell);
  assertShape((await bob.send("hermes-0a1b2c3d", "first")).wake, { expected: null, reason: /plugin/ });
  assert.notEqual(stamp(bell), quiet);
  const [{ message_id }] = await hermes.json(["peek-inbox"]);
  await bob.send("hermes-0a1b2c3d", "in between");
  assertShape(await hermes.json(["ack-inbox", `--message-id=${message_id}`]), { acknowledged: [message_id] });
  const wait = ["poll-inbox", "--session-id=hermes-session", "--wait", "--timeout=30s"];
  assert.deepEqual(contents(await hermes.json(wait)), ["in between"]);
});

scenario("every command that Hermes runs takes --json and prints one document", async (world) => {
  const hermes = await startHermes(world);
  const [ann, bob] = await peers(world, "ann", "bob");
  await hermes.ok(["rooms", "create", "core", "--visibility", "gated"]);
  await bob.ok(["rooms", "create", "inner", "--visibility", "gated"]);
  for (const peer of [ann, bob]) await peer.ok(["rooms", "knock", "core"]);
  const commands = `
    whoami; status; list; history; poll-inbox --alias=hermes-0a1b2c3d
    send --ephemeral --deferrable --urgent -- bob one; send --blocking -- bob two
    send --session=bob-session -- three; send-all -- --json
    rooms list; rooms my-rooms; rooms join -- dev; rooms send -- dev hi; rooms members -- dev
    rooms visibility -- dev; rooms invite -- dev ann; rooms history --limit=5 -- dev; rooms leave -- dev
    rooms knock -- inner; rooms knocks -- core; rooms approve-knock -- core ann; rooms deny-knock -- core bob`;
  for (const command of commands.trim().split(/\s*[;\n]\s*/)) {
    assert.equal(typeof await hermes.json(command.split(" ")), "object", command);
  }
  assertShape((await bob.poll()).slice(0, 4), [/URGENT: one$/, /BLOCKING: two$/, "three", "--json"]);
});
