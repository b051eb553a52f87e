// Takes about 10 s on 0.8 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { CLIENTS } from "../../src/clients/mod.ts";
import { put, snapshot } from "../attach/files.ts";
import { Hooked } from "../claude/hooked.ts";
import { StandIn } from "../managed/stand_in.ts";
import { needs } from "../rig/needs.ts";
import { aliases, assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Host } from "../support/host.ts";
import { filesHolding, fingerprint, stamp, stateHome, storePath } from "../support/layout.ts";
import { Peer, peers } from "../support/peer.ts";
import { C2C } from "../support/world.ts";

const HOOKED = CLIENTS.filter(({ hooks }) => hooks);

/** Fires a hook from a process that has its client's name. */
function fire(host: Host, client: string, { event, id, cwd }: { event: string; id: string; cwd: string }) {
  const payload = {
    hook_event_name: event,
    session_id: id,
    sessionId: id,
    conversationId: id,
    cwd,
    source: "startup",
    conversation_id: id,
    workspace_roots: [cwd],
  };
  const name = client === "copilot" ? event.replace("Session", "session") : event;
  return host.run(["sh", "-c", 'echo "$0" | "$@"', JSON.stringify(payload), C2C, "hook", client, name]);
}

scenario("with no session, a remembered name signs nothing, and the refusal says who is here", async (world) => {
  const shell = await Host.start(world, "script");
  await shell.ok(["init", "--no-setup", "-a", "ann"]);
  const [bob] = await peers(world, "bob");
  put(join(world.home, ".config/c2c/default-alias"), "ann\n");

  assertRefused(await shell.c2c(["send", "bob", "from whom?"]), /Registered here: ann, bob/);
  assert.deepEqual(await bob.poll(), []);
});

scenario("a subagent's hooks register nobody, and tell nobody", async (world) => {
  const [ann] = await peers(world, "ann");
  await ann.ok(["rooms", "join", "dev"]);
  const subagent = new Hooked(world, { env: { C2C_MCP_AUTO_JOIN_ROOMS: "dev" } });
  for (const event of ["SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop"]) {
    assert.equal(await subagent.fire(event, { agent_id: "a1" }), "");
  }
  assert.deepEqual([aliases(await ann.json(["list", "--all"])), await ann.peek()], [["ann"], []]);
});

scenario("a client's settings in the environment do not make a shell that client's", async (world) => {
  const env = { CODEX_HOME: `${world.dir}/codex`, CLAUDE_CONFIG_DIR: `${world.dir}/claude`, OPENAI_API_KEY: "key" };
  const shell = await Host.start(world, "script", { env });
  assertShape(await shell.json(["init", "--no-setup"]), { alias: /^agent-/ });
  assertShape(await shell.json(["list"]), [{ client_type: undefined }]);
});

scenario("start announces a name only once mail can reach it", async (world) => {
  const client = new StandIn(world, { then: 'c2c whoami --json >"$RUNS/self"' });
  const announced = async (...words: string[]) =>
    /Starting .* as (\S+)/.exec((await world.run(client.command(...words))).stderr)?.[1];
  for (const words of [[], ["-n", "rev", "--alias", "reviewer"]]) {
    const alias = await announced(...words);
    assertShape(JSON.parse(client.lines("self").join("")), { alias });
    assertShape(await client.user.send(alias!, "hello"), { to_alias: alias });
  }
  await Peer.register(world, "taken");
  assert.equal(await announced("-n", "other", "--alias", "taken"), undefined);
});

scenario("sessions join the broker of their payload's folder, and touch no installed file", async (world) => {
  const [project, elsewhere] = [await world.repo("project"), await world.repo("elsewhere")];
  const user = new Peer(world);
  for (const { name } of HOOKED) await user.ok(["install", name]);
  const installed = () =>
    Object.entries(snapshot(world.home)).filter(([path, text]) =>
      text !== "/" && !/\/\.(c2c|c2c-protected|cache)\//.test(path)
    )
      .map(([path, text]) => [path, text, stamp(path)]);
  const hosts = await Promise.all(
    HOOKED.map(({ processNames }) => Host.start(world, processNames[0]!, { cwd: elsewhere })),
  );
  const grok = hosts[HOOKED.findIndex(({ name }) => name === "grok")]!;
  put(join(world.home, ".grok/active_sessions.json"), JSON.stringify([{ session_id: "grok", pid: grok.pid }]));
  const before = installed();
  // One at a time, since a hook gives up on a store that is locked for long.
  const fireAll = async (event: string) => {
    for (const [at, { name }] of HOOKED.entries()) await fire(hosts[at]!, name, { event, id: name, cwd: project });
  };

  await fireAll("SessionStart");
  const rows = await user.json(["list", "--global"]);
  assert.deepEqual(
    rows.map((row) => `${row.client_type} ${row.repo_fp}`).sort(),
    HOOKED.map(({ name }) => `${name} ${fingerprint(Deno.realPathSync(project))}`).sort(),
  );
  assert.deepEqual(installed(), before);
  await fireAll("SessionEnd");
  assert.deepEqual(installed(), before);
}, needs("git"));

scenario("an install writes down no broker root, and no skill holds the alias that it was given", async (world) => {
  const cwd = await world.repo(), user = new Peer(world, { cwd });
  for (const { name } of CLIENTS.filter(({ installer }) => installer)) {
    await user.ok(["install", name, ...["pi", "hermes"].includes(name) ? [] : ["--with-mcp", "--alias", "quokka"]]);
  }
  const holding = (text: string) =>
    filesHolding(world.dir, text).filter((path) => !path.startsWith(stateHome(world)) && !path.includes("/.cache/"));
  assert.deepEqual([holding(fingerprint(Deno.realPathSync(cwd))), holding(".c2c/repos"), holding(".c2c/sessions")], [
    [],
    [],
    [],
  ]);
  assert.notDeepEqual(holding("quokka"), []);
  assert.deepEqual(holding("quokka").filter((path) => path.endsWith(".md")), []);
}, needs("git"));

scenario("a session with no pid leaves the list after a silent week, and returns with its mail", async (world) => {
  const shell = await Host.start(world, "bash", { env: { C2C_MCP_SESSION_ID: "ann-session" } });
  await shell.ok(["register", "-a", "ann"]);
  const [bob] = await peers(world, "bob");
  const listedAfter = async (days: number) => {
    using database = new DatabaseSync(storePath(world));
    database.exec(`PRAGMA busy_timeout = 10000; UPDATE peers SET lastActiveAt = lastActiveAt - ${days * 86400}`);
    return aliases(await bob.json(["list"]));
  };
  assert.deepEqual([await listedAfter(6), await listedAfter(2)], [["ann", "bob"], ["bob"]]);

  assertShape(await bob.send("ann", "still there?"), { queued_offline: true });
  assert.deepEqual([await shell.poll(), await listedAfter(0)], [["still there?"], ["ann", "bob"]]);
}, needs("ps"));

scenario("a pid that belongs to a container is taken for dead on neither side", async (world) => {
  const [ann] = await peers(world, "ann");
  const script = "sleep 600 & export C2C_MCP_CLIENT_PID=$! C2C_MCP_SESSION_ID=boxed; c2c register -a boxed >&2 && " +
    "for _ in 1 2 3 4; do c2c list --json --match ann >seen; done; echo ready; wait";
  const box = belowAContainer(script);
  await box.printed();
  assertShape(JSON.parse(Deno.readTextFileSync(join(world.home, "seen"))), [{ alias: "ann", state: "unknown" }]);
  for (const _ of [1, 2, 3, 4]) {
    assertShape(await ann.json(["list"]), [{ alias: "ann", state: "alive" }, { alias: "boxed", state: "unknown" }]);
  }
  assertShape(await ann.json(["sweep"]), { dropped_regs: [] });
  assertShape(await ann.send("boxed", "hello"), { delivery: { state: "delivered" } });

  function belowAContainer(script: string) {
    const child = world.spawn(["unshare", "-rpf", "--mount-proc", "--kill-child", "sh", "-c", script]);
    const reader = child.stdout.getReader();
    world.defer(() => Promise.all([child.stdin.close(), reader.cancel(), child.stderr.cancel()]));
    return { printed: () => reader.read() };
  }
}, needs("user namespaces", "ps"));
