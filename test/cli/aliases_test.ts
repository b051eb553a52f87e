// Takes about 5 s on 0.7 cores.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { aliases, assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer, peers } from "../support/peer.ts";

async function assertNotRegistered(peer: Peer, alias: string, error: RegExp) {
  const { code, stdout } = await peer.c2c(["register", "--json", `--alias=${alias}`]);
  assert.equal(code, 1, alias);
  assertShape(JSON.parse(stdout), { ok: false, error });
}

scenario("register prints the alias and session, and is safe to repeat", async (world) => {
  const ann = new Peer(world, { sessionId: "s1" });
  assert.equal((await ann.ok(["register", "--alias", "ann"])).stdout, "registered ann (session s1)\n");
  assertShape(await ann.json(["register", "-a", "ann", "--no-metadata"]), { alias: "ann", session_id: "s1" });
  assertShape(await ann.json(["whoami", "--keys", "--relay"]), { alias: "ann", session_id: "s1" });
  assert.deepEqual(aliases(await ann.json(["list"])), ["ann"]);
});

scenario("an alias outside the grammar, a reserved one, or one that poses as a client is refused", async (world) => {
  const peer = new Peer(world);
  for (const alias of [".ann", "a b", "a/b", "ann@host", "ann#room", "änn", "a".repeat(65)]) {
    await assertNotRegistered(peer, alias, /alias/i);
  }
  for (const alias of ["c2c", "C2C-System", "human", "gpt", "assistant-1", "Claude-ann", "codex", "hermes-1"]) {
    await assertNotRegistered(peer, alias, /reserved/i);
  }
  assert.deepEqual(await peer.json(["list", "--all"]), []);
});

scenario("names that only resemble reserved ones are allowed", async (world) => {
  const allowed = ["A._-9", "a".repeat(64), "claudette", "my-codex", "pi-1a2b3c"];
  const [first] = await peers(world, ...allowed);
  assert.deepEqual(aliases(await first!.json(["list"])), allowed);
});

scenario("the alias may come from the environment, with a client's prefix only if marked generated", async (world) => {
  const ann = new Peer(world, { env: { C2C_MCP_AUTO_REGISTER_ALIAS: "ann" } });
  assertShape(await ann.json(["register"]), { alias: "ann" });
  const hermes = new Peer(world, { env: { C2C_MCP_AUTO_REGISTER_ALIAS: "hermes-0a1b2c3d" } });
  assert.equal((await hermes.c2c(["register"])).code, 1);
  const env = { C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN: "1" };
  assertShape(await hermes.json(["register"], { env }), { alias: "hermes-0a1b2c3d" });
  assertShape(await hermes.json(["register", "-a", "hermes-0a1b2c3d"]), { alias: "hermes-0a1b2c3d" });
});

scenario("an alias is stored as typed and compared without case", async (world) => {
  const [ann, bob] = await peers(world, "Ann", "bob");
  await assertNotRegistered(new Peer(world), "ANN", /ann/i);
  await bob.send("aNN", "hi");
  assertShape(await ann.json(["poll-inbox"]), [{ to_alias: "Ann" }]);
});

scenario("an alias is sticky: register with another one points to rename", async (world) => {
  const [ann] = await peers(world, "ann");
  await assertNotRegistered(ann, "anna", /rename/);
  assertShape(await ann.json(["whoami"]), { alias: "ann" });
});

scenario("a live holder keeps its alias, and a dead one passes it on with its unread mail", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "read");
  await bob.poll();
  await ann.send("bob", "unread");
  const heir = new Peer(world);
  await assertNotRegistered(heir, "bob", /bob/);
  await bob.kill();
  await heir.ok(["register", "-a", "bob"]);
  await ann.send("bob", "new");
  assert.deepEqual(await heir.poll(), ["unread", "new"]);
  assertShape(await ann.json(["list", "--all", "--match", "bob"]), [{ session_id: heir.sessionId }]);
}, needs("ps"));

scenario("rename keeps the mail and the rooms, and frees the old name", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await bob.ok(["rooms", "join", "dev"]);
  await ann.send("bob", "before");
  const renamed = await bob.json(["rename", "rob"]);
  assertShape(renamed, { ok: true, old_alias: "bob", new_alias: "rob", rooms_renamed: ["dev"], warnings: [] });
  assert.ok("keys_moved" in renamed && "pins_moved" in renamed);
  await ann.send("rob", "after");
  assertRefused(await ann.c2c(["send", "bob", "hi"]), /not registered/);
  assert.deepEqual(await bob.poll(), ["before", "after"]);
  assert.deepEqual(aliases(await ann.json(["rooms", "members", "dev"])), ["rob"]);
});

scenario("rename refuses a taken or reserved name and changes nothing", async (world) => {
  const [ann] = await peers(world, "ann", "bob");
  assertRefused(await ann.c2c(["rename", "BOB"]), /bob/i);
  assertRefused(await ann.c2c(["rename", "c2c-system"]), /reserved/);
  assertShape(await ann.json(["whoami"]), { alias: "ann" });
});

scenario("deregister removes a peer, and its unread mail waits for the name's next holder", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "unread");
  assertShape(await ann.json(["deregister", "bob"]), { alias: "bob", session_id: bob.sessionId, deregistered: true });
  assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann"]);
  assertRefused(await ann.c2c(["deregister", "bob"]), /bob/);
  assert.deepEqual(await (await Peer.register(world, "bob", { sessionId: "next" })).poll(), ["unread"]);
});

scenario("init registers and joins the lounge, and is safe to repeat", async (world) => {
  const ann = new Peer(world);
  const expected = { ok: true, session_id: ann.sessionId, alias: "ann", broker_root: String };
  const first = await ann.json(["init", "--no-setup", "-a", "ann"]);
  assertShape(first, expected);
  assert.ok("setup" in first && "room" in first);
  assertShape(await ann.json(["init", "--no-setup"]), expected);
  assertShape(await ann.json(["my-rooms"]), [{ room_id: "swarm-lounge", members: ["ann"] }]);
});

scenario("init takes the client and the room from its flags", async (world) => {
  const peer = new Peer(world);
  assertShape(await peer.json(["init", "--no-setup", "-c", "codex", "-r", "dev"]), { alias: /^codex-[a-z]+$/ });
  assertShape(await peer.json(["my-rooms"]), [{ room_id: "dev" }]);
});

scenario("send registers a new session under a generated alias, unless that is turned off", async (world) => {
  const [bob] = await peers(world, "bob");
  const peer = new Peer(world, { env: { C2C_MCP_CLIENT_TYPE: "codex" } });
  assertRefused(await peer.c2c(["send", "bob", "no"], { env: { C2C_NO_AUTO_REGISTER: "1" } }), /regist/);
  const { stdout, stderr } = await peer.ok(["send", "--json", "bob", "yes"]);
  const { from_alias } = JSON.parse(stdout);
  assert.match(from_alias, /^codex-[a-z]+$/);
  assert.ok(stderr.includes(from_alias), stderr);
  assertShape(await bob.json(["poll-inbox"]), [{ from_alias, content: "yes" }]);
});

scenario("a worktree passes a chosen name and its mail to its next session of that client", async (world) => {
  const repo = await world.repo();
  const side = await world.worktree(repo, "side");
  const ann = await Peer.register(world, "ann", { cwd: repo });
  const env = { C2C_MCP_CLIENT_TYPE: "codex" };
  const first = await Peer.register(world, "reviewer", { cwd: side, env });
  const nameOf = async (peer: Peer) => (await peer.send("ann", "hello")).from_alias;
  assert.match(await nameOf(new Peer(world, { cwd: side, env })), /^codex-/, "the name is still in use");
  await first.kill();
  await ann.send("reviewer", "while you were out");
  assert.match(await nameOf(new Peer(world, { cwd: repo, env })), /^codex-/, "another worktree");
  assert.match(await nameOf(new Peer(world, { cwd: side, env: { C2C_MCP_CLIENT_TYPE: "grok" } })), /^grok-/);
  const next = new Peer(world, { cwd: side, env });
  assert.equal(await nameOf(next), "reviewer");
  assert.deepEqual(await next.poll(), ["while you were out"]);
}, needs("git", "ps"));

scenario("a generated alias is never passed on", async (world) => {
  const options = { cwd: await world.repo(), env: { C2C_MCP_CLIENT_TYPE: "codex" } };
  const [ann] = await peers(world, "ann");
  const first = new Peer(world, options);
  const { from_alias } = await first.send("ann", "hello");
  await first.kill();
  await ann.send(from_alias, "private");
  const next = new Peer(world, options);
  assert.notEqual((await next.send("ann", "hello")).from_alias, from_alias);
  assert.deepEqual(await next.poll(), []);
}, needs("git", "ps"));
