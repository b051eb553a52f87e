import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { aliases, assertRefused, assertShape, scenario } from "../support/checks.ts";
import { doorbell, fingerprint, repoRoot, sessionsRoot, stateHome, storePath } from "../support/layout.ts";
import { Peer, peers } from "../support/peer.ts";
import type { RunOptions, World } from "../support/world.ts";

const ORIGIN = "https://example.com/acme/app.git";

async function rootFor(world: World, options: RunOptions): Promise<string> {
  return (await new Peer(world, options).json(["health"])).broker_root;
}

scenario("a repository's root comes from its origin, as its first clone spells that", async (world) => {
  const https = await world.repo("https", ORIGIN);
  const ssh = await world.repo("ssh", "git@example.com:acme/app.git");
  assert.equal(await rootFor(world, { cwd: https }), repoRoot(world, "c8f0623c3b73"));
  assert.equal(await rootFor(world, { cwd: ssh }), repoRoot(world, "c8f0623c3b73"));
}, needs("git"));

scenario("subfolders, worktrees and clones with one origin share a broker", async (world) => {
  const repo = await world.repo("app", ORIGIN);
  const deep = join(repo, "src", "deep");
  Deno.mkdirSync(deep, { recursive: true });
  for (const cwd of [deep, await world.worktree(repo, "side"), await world.repo("clone", ORIGIN)]) {
    assert.equal(await rootFor(world, { cwd }), repoRoot(world, "c8f0623c3b73"));
  }
}, needs("git"));

scenario("a git config with CRLF, a BOM, comments and quotes gives the origin that git reads", async (world) => {
  const cwd = await world.repo();
  const lines = [
    '\uFEFF[remote "fork"]',
    "url = https://example.com/fork.git",
    '[remote "origin"] # ours',
    "; url = x",
  ];
  const config = [...lines, `    URL="${ORIGIN}" ; moved`, "[core]", "repositoryformatversion = 0", ""];
  Deno.writeTextFileSync(join(cwd, ".git", "config"), config.join("\r\n"));
  assert.equal((await world.run(["git", "config", "--get", "remote.origin.url"], { cwd })).stdout, `${ORIGIN}\n`);
  assert.equal(await rootFor(world, { cwd }), repoRoot(world, "c8f0623c3b73"));
}, needs("git"));

scenario("with no remote the root comes from the main checkout's path, in its worktrees too", async (world) => {
  const repo = await world.repo();
  for (const cwd of [repo, await world.worktree(repo, "side")]) {
    assert.equal(await rootFor(world, { cwd }), repoRoot(world, fingerprint(Deno.realPathSync(repo))));
  }
}, needs("git"));

scenario("C2C_STATE_HOME moves the state, and XDG_STATE_HOME does only without HOME", async (world) => {
  const moved = join(world.dir, "moved");
  const movedRoot = join(moved, "c2c/repos/default/broker");
  assert.equal(await rootFor(world, { env: { XDG_STATE_HOME: moved } }), repoRoot(world));
  assert.equal(await rootFor(world, { env: { XDG_STATE_HOME: moved, HOME: "" } }), movedRoot);
  const ann = await Peer.register(world, "ann", { env: { C2C_STATE_HOME: moved } });
  assertShape(await ann.json(["health"]), { broker_root: movedRoot });
  assert.ok(existsSync(join(moved, "c2c/c2c.db")));
});

scenario("C2C_MCP_BROKER_ROOT is trimmed, resolved against the cwd, and beats the state home", async (world) => {
  const env = { C2C_MCP_BROKER_ROOT: "  ../bus ", C2C_STATE_HOME: join(world.dir, "moved") };
  assert.equal(await rootFor(world, { env }), join(Deno.realPathSync(world.dir), "bus"));
});

scenario("a blank variable counts as unset", async (world) => {
  assert.equal(await rootFor(world, { env: { C2C_MCP_BROKER_ROOT: "  ", C2C_STATE_HOME: "" } }), repoRoot(world));
});

scenario("a root in the old layout is ignored with a warning", async (world) => {
  const env = { C2C_MCP_BROKER_ROOT: join(world.dir, ".git/c2c/mcp") };
  const { stdout, stderr } = await new Peer(world, { env }).ok(["health", "--json"]);
  assert.equal(JSON.parse(stdout).broker_root, repoRoot(world));
  assert.match(stderr, /\.git\/c2c\/mcp/);
});

scenario("--cross-repo selects the sessions broker, which only its own variable moves", async (world) => {
  const ann = new Peer(world, { env: { C2C_STATE_HOME: join(world.dir, "moved") } });
  await ann.ok(["register", "--cross-repo", "-a", "ann"]);
  assert.ok(existsSync(doorbell(sessionsRoot(world), ann.sessionId)));
  assert.deepEqual(aliases(await ann.json(["list", "--cross-repo"])), ["ann"]);
  const shared = join(world.dir, "shared");
  const bob = new Peer(world, { env: { C2C_SESSIONS_BROKER_ROOT: shared } });
  await bob.ok(["register", "--cross-repo", "-a", "bob"]);
  assert.ok(existsSync(doorbell(shared, bob.sessionId)));
});

scenario("--broker-root and --root beat --cross-repo and the variable", async (world) => {
  const island = join(world.dir, "island");
  const env = { C2C_MCP_BROKER_ROOT: join(world.dir, "unused") };
  const [ann, bob] = [new Peer(world, { env }), new Peer(world, { env })];
  await ann.ok(["register", "-a", "ann", "--cross-repo", "--broker-root", island]);
  await bob.ok(["register", "-a", "bob", "--root", island]);
  await ann.send("bob", "hi", "--root", island);
  assertShape(await bob.json(["poll-inbox"], { env: { C2C_MCP_BROKER_ROOT: island } }), [{ content: "hi" }]);
  await ann.ok(["deregister", "bob", "--broker-root", island]);
  assert.ok(!existsSync(env.C2C_MCP_BROKER_ROOT));
});

scenario("a root outside the state home is an island: its own database, never searched", async (world) => {
  const island = join(world.dir, "island");
  const bob = await Peer.register(world, "bob", { env: { C2C_MCP_BROKER_ROOT: island } });
  assert.ok(existsSync(join(island, "c2c.db")));
  assert.ok(!existsSync(storePath(world)));
  const ann = await Peer.register(world, "ann", { env: { C2C_BROKER_SCAN_DIRS: island } });
  assertRefused(await ann.c2c(["send", "bob", "hi"]), /not registered/);
  assertRefused(await bob.c2c(["send", "ann", "hi"]), /not registered/);
});

scenario("naming a usual root by variable makes no island", async (world) => {
  const [ann] = await peers(world, "ann");
  const env = { C2C_MCP_BROKER_ROOT: `${stateHome(world)}/repos/default/broker/` };
  await (await Peer.register(world, "bob", { env })).send("ann", "hi");
  assert.deepEqual(await ann.poll(), ["hi"]);
});

scenario("mail crosses repositories, the sender's own is sought first, and a tie is refused", async (world) => {
  const [app, web, docs] = [await world.repo("app"), await world.repo("web"), await world.repo("docs")];
  const ann = await Peer.register(world, "ann", { cwd: app });
  const webBob = await Peer.register(world, "bob", { cwd: web, sessionId: "bob-in-web" });
  await ann.send("bob", "only one");
  const docsBob = await Peer.register(world, "bob", { cwd: docs, sessionId: "bob-in-docs" });
  const tie = await ann.c2c(["send", "bob", "which?"]);
  assertRefused(tie, /bob-in-web/);
  assert.match(tie.stderr, /bob-in-docs/);
  const appBob = await Peer.register(world, "bob", { cwd: app });
  await ann.send("bob", "next door");
  assert.deepEqual([await webBob.poll(), await docsBob.poll(), await appBob.poll()], [["only one"], [], ["next door"]]);
}, needs("git"));

scenario("of two namesakes in other repositories the live one gets the mail", async (world) => {
  const [ann] = await peers(world, "ann");
  await (await Peer.register(world, "bob", { cwd: await world.repo("web"), sessionId: "gone" })).kill();
  const bob = await Peer.register(world, "bob", { cwd: await world.repo("docs") });
  await ann.send("bob", "hi");
  assert.deepEqual(await bob.poll(), ["hi"]);
}, needs("git"));

scenario("a peer keeps its name, mail and neighbours after a cd or a new remote", async (world) => {
  const repo = await world.repo();
  const ann = await Peer.register(world, "ann", { cwd: repo });
  const bob = await Peer.register(world, "bob", { cwd: repo });
  await world.git(repo, "remote", "add", "origin", ORIGIN);
  for (const cwd of [repo, await world.repo("other")]) {
    await ann.send("bob", "still there?");
    assertShape(await bob.json(["whoami"], { cwd }), { alias: "bob" });
    assertShape(await bob.json(["poll-inbox"], { cwd }), [{ content: "still there?" }]);
    assert.deepEqual(aliases(await bob.json(["list"], { cwd })), ["ann", "bob"]);
  }
}, needs("git"));
