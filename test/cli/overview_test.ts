import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { fingerprint, repoRoot } from "../support/layout.ts";
import { type Json, Peer, peers } from "../support/peer.ts";

function byAlias(rows: Json[]): Json[] {
  return rows.toSorted((a, b) => a.alias < b.alias ? -1 : 1);
}

scenario("list hides the dead unless asked, and filters by life and by name", async (world) => {
  const [ann, , cat] = await peers(world, "ann", "bob", "cat");
  await cat.kill();
  assert.deepEqual(aliases(await ann.json(["list"])), ["ann", "bob"]);
  assert.deepEqual(aliases(await ann.json(["peers", "-a"])), ["ann", "bob", "cat"]);
  assert.deepEqual(aliases(await ann.json(["list", "--all", "--alive"])), ["ann", "bob"]);
  assertShape(await ann.json(["list", "--match", "AN"]), [
    { session_id: ann.sessionId, alias: "ann", pid: ann.pid, alive: true, state: "alive", registered_at: Number },
  ]);
  assert.match((await ann.ok(["list"])).stdout, /bob.*alive/);
  assertShape(await ann.json(["list", "--relay", "--match", "bob"]), { peers: [{ alias: "bob" }] });
}, needs("ps"));

scenario("list shows this repository, and with --global all of them", async (world) => {
  const [app, web] = [await world.repo("app"), await world.repo("web")];
  const ann = await Peer.register(world, "ann", { cwd: app });
  await Peer.register(world, "bob", { cwd: web });
  assert.deepEqual(aliases(await ann.json(["list"])), ["ann"]);
  assertShape(byAlias(await ann.json(["list", "--global"])), [
    { alias: "ann", repo_fp: fingerprint(Deno.realPathSync(app)), repo_path: String },
    { alias: "bob", repo_fp: fingerprint(Deno.realPathSync(web)), repo_path: String },
  ]);
}, needs("git", "ps"));

scenario("outside a repository list hides peers of other folders and says how many", async (world) => {
  const [ann] = await peers(world, "ann");
  const cwd = join(world.dir, "home-too");
  Deno.mkdirSync(cwd);
  await Peer.register(world, "bob", { cwd });
  const { stdout, stderr } = await ann.ok(["list", "--json"]);
  assert.deepEqual(aliases(JSON.parse(stdout)), ["ann"]);
  assert.match(stderr, /\b1\b/);
  assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", "bob"]);
});

scenario("health works before anything is stored, then counts peers and rooms", async (world) => {
  const empty = { broker_root: repoRoot(world), registrations: 0, alive: 0, unknown: 0, dead: 0, rooms: 0 };
  assertShape(await new Peer(world).json(["health"]), { ...empty, root_exists: false });
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["rooms", "join", "dev"]);
  await bob.kill();
  const health = await ann.json(["health"]);
  assertShape(health, {
    ...empty,
    root_exists: true,
    registry_exists: true,
    registrations: 2,
    alive: 1,
    dead: 1,
    rooms: 1,
  });
  for (const check of [health.relay, ...health.plugins]) {
    assertShape(check, { status: /^(green|yellow|red|gray)$/, message: String });
  }
  assert.ok((await ann.ok(["health"])).stdout.includes(repoRoot(world)));
}, needs("ps"));

scenario("status and verify count the messages each peer has exchanged", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  await cat.kill();
  await ann.send("bob", "one");
  await ann.send("bob", "two");
  await bob.send("ann", "three");
  await Promise.all([ann.poll(), bob.poll(), ann.ok(["rooms", "join", "dev"])]);
  const counts = [{ alias: "ann", sent: 2, received: 1 }, { alias: "bob", sent: 1, received: 2 }];
  const status = await ann.json(["status"]);
  assertShape(byAlias(status.alive_peers), counts.map((row) => ({ ...row, goal_met: false, last_active_ts: Number })));
  assertShape(status, {
    dead_peer_count: 1,
    total_peer_count: 3,
    managed_instances: [],
    rooms: [{ room_id: "dev" }],
    overall_goal_met: false,
  });
  const verified = await ann.json(["verify"]);
  assert.equal(verified.goal_met, false);
  assertShape(byAlias(verified.participants).slice(0, 2), counts.map((row) => ({ ...row, goal_met: false })));
  for (const command of ["status", "verify"]) assert.match((await ann.ok([command])).stdout, /bob/);
}, needs("ps"));

scenario("host-id is the hash that pi computes, of the first source that can be read", async (world) => {
  const read = (path: string) => Deno.readTextFile(path).then((text) => text.trim(), () => "");
  const [kind, value] = [
    ["product_uuid", await read("/sys/class/dmi/id/product_uuid")],
    ["machine_id", await read("/etc/machine-id")],
    ["hostname", Deno.hostname()],
  ].find(([, value]) => value)!;
  const host_id = createHash("sha256").update(`${kind}=${value}`).digest("hex").slice(0, 12);
  const peer = new Peer(world);
  assert.deepEqual(await peer.json(["host-id"]), { host_id, kind, value });
  assert.equal((await peer.ok(["host-id"])).stdout, `${host_id}\n`);
});

scenario("find searches this broker, all with --global, and exits 1 if nothing matches", async (world) => {
  const [ann, reviewer] = await peers(world, "ann", "Reviewer");
  const cwd = await world.repo();
  await Peer.register(world, "web-review", { cwd, env: { C2C_MCP_CLIENT_TYPE: "codex" } });
  const near = { alias: "Reviewer", session_id: reviewer.sessionId, alive: true, state: "alive", broker: String };
  assertShape(await ann.json(["find", "reviewer"]), [{ ...near, broker_root: repoRoot(world) }]);
  assertShape(byAlias(await ann.json(["find", "review", "--global"])), [
    near,
    { alias: "web-review", client_type: "codex", broker_root: repoRoot(world, fingerprint(Deno.realPathSync(cwd))) },
  ]);
  const { code, stdout } = await ann.c2c(["find", "%", "--json"]);
  assert.deepEqual([code, JSON.parse(stdout)], [1, []]);
}, needs("git", "ps"));

scenario("sessions shows each registration's client, folder and life", async (world) => {
  const ann = await Peer.register(world, "ann", { env: { C2C_MCP_CLIENT_TYPE: "codex" } });
  await (await Peer.register(world, "bob")).kill();
  assertShape(byAlias(await ann.json(["sessions"])), [
    { session_id: ann.sessionId, alias: "ann", client_type: "codex", cwd: Deno.realPathSync(world.home), alive: true },
    { alias: "bob", alive: false },
  ]);
  assert.match((await ann.ok(["sessions"])).stdout, /ann.*codex/);
}, needs("ps"));

scenario("sweep drops dead peers, but not one whose mail is still waiting for it", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  await ann.send("cat", "unread");
  await Promise.all([bob.kill(), cat.kill()]);
  assertShape(await ann.json(["sweep"]), {
    dropped_regs: [{ session_id: bob.sessionId, alias: "bob" }],
    deleted_inboxes: [bob.sessionId],
    preserved_messages: 1,
  });
  assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", "cat"]);
}, needs("ps"));

scenario("past C2C_OFFLINE_MAIL_TTL_S sweep drops the peer, and its unread mail still survives", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "unread");
  await bob.kill();
  const swept = await ann.json(["sweep"], { env: { C2C_OFFLINE_MAIL_TTL_S: "0" } });
  assertShape(swept, { dropped_regs: [{ alias: "bob" }], preserved_messages: 1 });
  assert.deepEqual(await (await Peer.register(world, "bob", { sessionId: "next" })).poll(), ["unread"]);
}, needs("ps"));
