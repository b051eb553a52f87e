import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { aliases, assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Host } from "../support/host.ts";
import { pathsUnder } from "../support/layout.ts";
import { Peer, peers } from "../support/peer.ts";
import { C2C, type World } from "../support/world.ts";

/** A session known only by what its client exports. */
function native(world: World, env: Record<string, string>) {
  return new Peer(world, { env: { C2C_MCP_SESSION_ID: "", ...env } });
}

scenario("each client's own variable gives the session id and the prefix of a generated alias", async (world) => {
  const cases: [string, Record<string, string>][] = [
    ["codex", { CODEX_THREAD_ID: "s1" }],
    ["claude", { CLAUDE_CODE_SESSION_ID: "s2" }],
    ["claude", { CLAUDE_SESSION_ID: "s3", CLAUDE_CODE_SESSION_ID: "second" }],
    ["opencode", { C2C_OPENCODE_SESSION_ID: "s4" }],
    ["opencode", { OPENCODE_SESSION_ID: "s5" }],
    ["grok", { GROK_SESSION_ID: "s6" }],
    ["agy", { ANTIGRAVITY_CONVERSATION_ID: "s7" }],
    ["kimi", { C2C_MCP_CLIENT_TYPE: "kimi", KIMI_SESSION_ID: "s8" }],
  ];
  for (const [index, [client, env]] of cases.entries()) {
    const expected = { session_id: `s${index + 1}`, alias: new RegExp(`^${client}-[a-z]+$`) };
    assertShape(await native(world, env).json(["init", "--no-setup"]), expected);
  }
});

scenario("the flag beats C2C_MCP_SESSION_ID, which beats a client's variable", async (world) => {
  const peer = new Peer(world, { sessionId: "from-variable", env: { CODEX_THREAD_ID: "from-client" } });
  assertShape(await peer.json(["register", "-a", "ann"]), { session_id: "from-variable" });
  assertShape(await peer.json(["register", "-a", "bob", "-s", "from-flag"]), { session_id: "from-flag" });
});

scenario("C2C_MCP_CLIENT_TYPE picks which client's variable is read", async (world) => {
  const both = { CODEX_THREAD_ID: "thread", CLAUDE_CODE_SESSION_ID: "conversation" };
  assertShape(await native(world, both).json(["register", "-a", "ann"]), { session_id: "thread" });
  const claude = native(world, { ...both, C2C_MCP_CLIENT_TYPE: "claude" });
  assertShape(await claude.json(["register", "-a", "bob"]), { session_id: "conversation" });
});

scenario("Cursor is known by its askpass socket", async (world) => {
  const env = { CURSOR_AGENT: "1", CURSOR_ASKPASS_SOCKET: join(world.dir, "cursor-askpass-ab12.sock") };
  assertShape(await native(world, env).json(["register", "-a", "ann"]), { session_id: "cursor-askpass-ab12" });
});

scenario("Kimi without a variable is the newest session of this folder in its index", async (world) => {
  const index = [["old", world.home], ["new", world.home], ["elsewhere", world.dir]];
  Deno.mkdirSync(join(world.home, ".kimi-code"));
  Deno.writeTextFileSync(
    join(world.home, ".kimi-code/session_index.jsonl"),
    index.map(([sessionId, workDir]) => JSON.stringify({ sessionId, workDir: Deno.realPathSync(workDir) }) + "\n").join(
      "",
    ),
  );
  const kimi = native(world, { C2C_MCP_CLIENT_TYPE: "kimi" });
  assertShape(await kimi.json(["register", "-a", "ann"]), { session_id: "new" });
});

scenario("Grok without a variable is the active session whose pid is an ancestor", async (world) => {
  const grok = await Host.start(world, "grok", { env: { GROK_AGENT: "1" } });
  const active = [{ session_id: "other", pid: new Peer(world).pid }, { session_id: "ours", pid: grok.pid }];
  Deno.mkdirSync(join(world.home, ".grok"));
  Deno.writeTextFileSync(join(world.home, ".grok/active_sessions.json"), JSON.stringify(active));
  assertShape(await grok.json(["register", "-a", "ann"]), { session_id: "ours" });
}, needs("ps"));

scenario("with no session, or one that is not registered, whoami exits 1 and says what to run", async (world) => {
  const nobody = await Host.start(world, "script");
  assertRefused(await nobody.c2c(["whoami"]), /c2c (init|register)/);
  assertRefused(await nobody.c2c(["poll-inbox", "--json"]), /session/i);
  assertRefused(await new Peer(world).c2c(["whoami"]), /c2c (init|register)/);
});

scenario("the session that init made is the default only while it is alone, unless allowed", async (world) => {
  const shell = await Host.start(world, "script");
  const { session_id } = await shell.json(["init", "--no-setup", "-a", "ann"]);
  assertShape(await shell.json(["whoami"]), { session_id, alias: "ann" });
  await peers(world, "bob");
  assertRefused(await shell.c2c(["whoami"]), /session/i);
  assertShape(await shell.json(["whoami"], { env: { C2C_ALLOW_DEFAULT_SESSION: "1" } }), { alias: "ann" });
});

scenario("whoami and send refuse an identity inherited from another client", async (world) => {
  const [bob] = await peers(world, "bob");
  const parent = await Peer.register(world, "ann", { env: { C2C_MCP_CLIENT_TYPE: "claude" } });
  const env = { C2C_MCP_CLIENT_TYPE: "", CODEX_THREAD_ID: "nested" };
  for (const args of [["whoami"], ["send", "bob", "hi"]]) {
    const { code, stdout } = await parent.c2c([...args, "--json"], { env });
    assert.equal(code, 1);
    const refusal = JSON.parse(stdout);
    assertShape(refusal, { error: String, candidate: "ann" });
    assert.ok(refusal.fix_steps.length > 0);
  }
  assert.deepEqual(await bob.poll(), []);
});

scenario("a session id that could leave its folder is refused, and nothing is written for it", async (world) => {
  const [ann] = await peers(world, "ann");
  for (const id of ["../escape", "deep/escape", "..", join(world.dir, "escape"), "escape".repeat(50)]) {
    assertShape(await ann.c2c(["register", "-a", "bob", "-s", id]), { code: 1, stderr: /session id/i });
    assertRefused(await ann.c2c(["send", "--session", id, "hi"]), /session id/i);
    assertRefused(await ann.c2c(["poll-inbox", "--session-id", id]), /session id/i);
    assertRefused(await ann.c2c(["send", "ann", "hi"], { env: { C2C_MCP_SESSION_ID: id } }), /session id/i);
  }
  assert.deepEqual(pathsUnder(world.dir).filter((path) => path.includes("escape")), []);
  assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann"]);
});

scenario("a host's 69-character session id is accepted", async (world) => {
  const sessionId = `host-${"a".repeat(64)}`;
  assertShape(await (await Peer.register(world, "ann", { sessionId })).json(["whoami"]), { session_id: sessionId });
});

scenario("a peer is alive while the process in C2C_MCP_CLIENT_PID is", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const bobsRow = () => ann.json(["list", "--all", "--match", "bob"]);
  assertShape(await bobsRow(), [{ pid: bob.pid, alive: true, state: "alive" }]);
  await bob.kill();
  assertShape(await bobsRow(), [{ alive: false, state: "dead" }]);
}, needs("ps"));

scenario("an agent is found among the ancestors, past shells and wrappers", async (world) => {
  const [bob] = await peers(world, "bob");
  const pi = await Host.start(world, "pi");
  const command = ["sh", "-c", 'echo ann-session | xargs "$0" register -a ann -s; exit $?', C2C];
  assert.equal((await pi.run(command)).code, 0);
  assertShape(await bob.json(["list", "--match", "ann"]), [{ pid: pi.pid, alive: true }]);
  await pi.quit();
  assertShape(await bob.json(["list", "--all", "--match", "ann"]), [{ alive: false }]);
}, needs("ps"));

scenario("with no agent in sight a parent that is not a shell stands for the session", async (world) => {
  const parent = await Host.start(world, "harness");
  await parent.ok(["register", "-a", "ann", "-s", "ann-session"]);
  assertShape(await parent.json(["list"]), [{ alias: "ann", pid: parent.pid, alive: true }]);
}, needs("ps"));

scenario("a session registered from a bare shell has unknown liveness and still gets mail", async (world) => {
  const shell = await Host.start(world, "bash", { env: { C2C_MCP_SESSION_ID: "ann-session" } });
  await shell.ok(["register", "-a", "ann"]);
  const [bob] = await peers(world, "bob");
  assertShape(await bob.json(["list", "--match", "ann"]), [{ pid: undefined, alive: null, state: "unknown" }]);
  assertShape(await bob.send("ann", "hi"), { delivery: { state: "delivered" } });
  assert.deepEqual(await shell.poll(), ["hi"]);
});
