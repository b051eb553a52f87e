import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { until } from "../support/world.ts";
import { IDLE, isRunning, StandIn, untilGone } from "./stand_in.ts";

const PS = needs("ps");

scenario("an instance is addressable from its start, and has none of an outer agent's identity", async (world) => {
  const client = new StandIn(world);
  const identity = {
    C2C_MCP_CLIENT_PID: `${client.user.pid}`,
    C2C_MCP_CLIENT_TYPE: "codex",
    CLAUDE_CODE_SESSION_ID: "outer",
    CLAUDE_CODE_MESSAGING_TOKEN: "outer",
    CLAUDECODE: "1",
    CODEX_THREAD_ID: "outer",
    GROK_AGENT: "1",
  };
  const settings = { ANTHROPIC_API_KEY: "key", CLAUDE_CODE_USE_BEDROCK: "1", CODEX_HOME: join(world.dir, "codex") };

  const { env, args, pid, supervisor } = await client.start(
    ["-m", "big", "--auto-join", "red, blue", "--prompt=-go $(on)", "--", "--json", "--c2c:name", "rev", "a b"],
    { env: { ...identity, ...settings, C2C_MCP_SESSION_ID: "outer" } },
  );

  assert.deepEqual(args, ["--model", "big", "--json", "a b", "--", "-go $(on)"]);
  assert.deepEqual(Object.keys(identity).filter((name) => name in env), []);
  assertShape(env, { ...settings, C2C_MCP_SESSION_ID: "rev", C2C_INSTANCE_NAME: "rev" });
  assertShape(await client.user.send("rev", "hello"), { delivery: { state: "delivered" } });
  assert.match((await client.user.ok(["rooms", "members", "blue"])).stdout, /rev/);
  const row = { name: "rev", client: "claude", status: "running", delivery_mode: "unavailable", pid: supervisor.pid };
  await until("its pid to be recorded", async () => (await client.instance("rev")).client_pid === pid);
  assertShape(await client.user.json(["dev", "instances"]), [row]);
  assertShape(await client.user.json(["status"]), { managed_instances: [row] });
}, PS);

scenario("a live name or alias, and a program that is not there, are refused before anything starts", async (world) => {
  const client = new StandIn(world);
  await client.start(["-n", "rev"]);
  await Peer.register(world, "ann");

  assertRefused(await world.run(client.command("-n", "rev")), /"rev" is running already/);
  assertRefused(await world.run(client.command("-n", "other", "--alias", "ANN")), /held by the live session/);
  assertRefused(await world.run(client.command("-n", "../up")), /Cannot use the name/);
  assertRefused(await world.run(client.command("--auto-join", "a/b")), /room id/);
  assertRefused(await world.run(client.command("--prompt-file", "nowhere")), /no such file/);
  assertRefused(await world.c2c(["start", "claude", "--bin", "./nothing"]), /no such program/);
  assertRefused(await world.c2c(["start", "vim"]), /choose .*claude/);
  assertRefused(await world.c2c(["stop", "nobody"]), /no instance "nobody"/);
  assertRefused(await world.c2c(["restart-self"]), /no managed session/);
  assert.equal(client.pids().length, 1);
  assertShape(await client.user.json(["instances", "--all"]), [{ name: "rev" }]);
}, PS);

scenario("the client's exit code is the command's, and mail waits for the next start of that name", async (world) => {
  const client = new StandIn(world, { then: 'c2c poll-inbox >"$RUNS/mail"; exit 7' });

  assert.equal((await world.run(client.command("-n", "rev", "--alias", "reviewer"))).code, 7);

  assertShape(await client.instance("rev"), { status: "stopped", alias: "reviewer", pid: null });
  assert.deepEqual(await client.user.json(["instances"]), []);
  assertShape(await client.user.send("reviewer", "while you were out"), { queued_offline: true });
  assertRefused(await world.c2c(["restart", "rev"]), /not running: run `c2c resume claude rev`/);
  assert.equal((await world.c2c(["resume", "claude", "reviewer"], { cwd: world.dir })).code, 7);
  assert.match(client.lines("mail").join(), /while you were out/);
  assert.equal((await client.run(2)).env.PWD, Deno.realPathSync(world.home));
}, PS);

scenario("restart keeps the supervisor and a changed alias, and drops the first prompt", async (world) => {
  const client = new StandIn(world, {
    before: '[ -e "$RUNS/pids" ] || c2c rename second >/dev/null',
    then: `while :; do rm "$RUNS/again" 2>/dev/null && c2c restart-self; sleep 0.1; done`,
  });
  const first = await client.start(["-n", "rev", "--prompt", "Begin", "--", "--verbose"]);

  const { client_pid } = await client.user.json(["restart", "second"]);

  assertShape(await client.run(2), { pid: client_pid, args: ["--verbose"], env: { C2C_MCP_SESSION_ID: "rev" } });
  assert.ok(!await isRunning(world, first.pid));
  Deno.writeTextFileSync(join(client.runs, "again"), "");
  assertShape(await client.run(3), { env: { C2C_MCP_AUTO_REGISTER_ALIAS: "second" } });
  assertShape(await client.instance("rev"), { status: "running", alias: "second", pid: first.supervisor.pid });
}, PS);

scenario("stop ends a client that ignores it, and what that has started", async (world) => {
  const client = new StandIn(world, { before: `setsid sleep 600 & echo $! >"$RUNS/child"; trap '' TERM` });
  const { pid, ended } = await client.start(["-n", "rev"]);

  assertShape(await client.user.json(["stop", "rev", "--timeout", "0.2"]), { ok: true, was_running: true });

  for (const gone of [pid, Number(client.lines("child")[0])]) assert.ok(!await isRunning(world, gone));
  assert.equal((await ended).code, 0);
  assertShape(await client.user.json(["list", "--all"]), [{ alias: "rev", state: "dead" }]);
  assertShape(await client.user.json(["stop", "rev"]), { was_running: false });
}, PS);

scenario("signals reach the client, with none ignored, and a killed supervisor takes it along", async (world) => {
  const traps = ["INT", "HUP", "USR1", "QUIT"].map((name) => `trap 'echo ${name} >>"$RUNS/got"' ${name}`).join("\n");
  const client = new StandIn(world, { before: `ps -o ignored= -p $$ >"$RUNS/ignored"\n${traps}`, then: IDLE });
  const first = await client.start(["-n", "one"]);
  assert.equal(BigInt(`0x${client.lines("ignored")[0].trim()}`) & 0x7fffffffn, 0n); // The C library has those above 31.

  for (const name of ["INT", "HUP", "USR1", "QUIT"] as const) {
    first.supervisor.kill(`SIG${name}`);
    await until(name, () => client.lines("got").at(-1) === name);
  }
  first.supervisor.kill("SIGTERM");
  assert.equal((await first.ended).code, 128 + 15);

  const second = await client.start(["-n", "two"]);
  await until("its pid to be recorded", async () => (await client.instance("two")).client_pid);
  second.supervisor.kill("SIGKILL");
  await untilGone(world, second.pid);
  assertShape(await client.instance("two"), { status: "stopped" });
}, PS);

scenario(
  "stop leaves alone a process that has come by a recorded pid, and survives a damaged record",
  async (world) => {
    const client = new StandIn(world, { then: "exit" });
    for (const name of ["rev", "torn"]) await world.run(client.command("-n", name));
    const recordOf = (name: string) => join(world.home, ".local/share/c2c/instances", name, "instance.json");
    const record = JSON.parse(Deno.readTextFileSync(recordOf("rev")));
    const stranger = { ...record.supervisor, pid: client.user.pid, pidStart: record.supervisor.pidStart - 3600 };
    Deno.writeTextFileSync(recordOf("rev"), JSON.stringify({ ...record, supervisor: stranger, agent: stranger }));
    Deno.writeTextFileSync(recordOf("torn"), "{");

    assert.match((await client.user.ok(["stop", "rev"])).stderr, /torn.*damaged/);

    assert.ok(await isRunning(world, client.user.pid));
  },
  PS,
);

scenario("restart cuts a turn short only with --force", async (world) => {
  const client = new StandIn(world, {
    before: `for event in SessionStart UserPromptSubmit; do
      echo '{"session_id":"talk","hook_event_name":"'$event'"}' | CLAUDE_PID=$$ c2c hook claude >/dev/null
    done`,
  });
  const first = await client.start(["-n", "rev"]);

  const { code, stderr } = await client.user.c2c(["restart", "rev"]);

  assert.equal(code, 2);
  assert.match(stderr, /in the middle of a turn/);
  assert.ok(await isRunning(world, first.pid));
  await client.user.ok(["restart", "rev", "--force"]);
  assert.notEqual((await client.run(2)).pid, first.pid);
}, PS);

scenario("a name goes on with its conversation, but for `new`, and a restart with the one on screen", async (world) => {
  const projects = join(world.home, ".claude/projects/home");
  Deno.mkdirSync(projects, { recursive: true });
  // Each run begins a conversation that is named after its pid.
  const client = new StandIn(world, {
    before: `: >${projects}/talk-$$.jsonl
      echo '{"session_id":"talk-'$$'","hook_event_name":"SessionStart"}' | CLAUDE_PID=$$ c2c hook claude >/dev/null`,
    then: `[ -e "$RUNS/quit" ] || ${IDLE}`,
  });
  const first = await client.start(["-n", "rev", "--", "--resume", "older", "--verbose"]);
  assert.deepEqual(first.args, ["--resume", "older", "--verbose"]);

  await client.user.ok(["restart", "rev"]);

  const second = await client.run(2);
  assert.deepEqual(second.args, ["--resume", `talk-${first.pid}`, "--verbose"]);
  await client.user.ok(["stop", "rev"]);
  Deno.writeTextFileSync(join(client.runs, "quit"), "");
  await world.c2c(["claude", "-n", "rev", "--bin", client.bin]);
  assert.deepEqual((await client.run(3)).args, ["--resume", `talk-${second.pid}`, "--verbose"]);
  await world.c2c(["new", "claude", "-n", "rev", "--bin", client.bin]);
  assert.deepEqual((await client.run(4)).args, []);
  assertShape(await client.user.json(["list", "--all"]), [{ alias: "rev" }]);
}, PS);
