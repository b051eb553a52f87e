// Takes about 10 s on 0.7 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { commandOf } from "../../embed/attach/link.ts";
import { CLIENTS } from "../../src/clients/mod.ts";
import { namesIn } from "../../src/platform/files.ts";
import { put, snapshot } from "../attach/files.ts";
import { Hooked } from "../claude/hooked.ts";
import { caughtUp } from "../conflicts/team.ts";
import { isRunning, StandIn } from "../managed/stand_in.ts";
import { Herdr } from "../pane/herdr.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { standInForJobs } from "../support/jobs.ts";
import { Peer, peers } from "../support/peer.ts";
import { fromPs, processesOf } from "../support/processes.ts";
import { Machine, Relay } from "../support/relay.ts";
import { C2C, until, World } from "../support/world.ts";
import { belowAClient, pidsOf, untilNoneLeft } from "./processes.ts";

/** Writes a program that only records that it ran, and then becomes `real`. */
function tripwire(world: World, path: string, real = "false") {
  put(path, `#!/bin/sh\necho "$0 $*" >>${world.dir}/tripped\nexec ${real} "$@"\n`);
  Deno.chmodSync(path, 0o755);
}

function tripped(world: World): string {
  return existsSync(`${world.dir}/tripped`) ? Deno.readTextFileSync(`${world.dir}/tripped`) : "";
}

/** The words that start a command with two more descriptors open, both on the file `held`. */
const HOLDING = ["bash", "-c", 'exec 7>~/held 200>~/held; exec "$@"', "bash"];

function holders(world: World): string[] {
  const holds = (pid: number) => {
    try {
      const paths = [...Deno.readDirSync(`/proc/${pid}/fd`)].map(({ name }) => `/proc/${pid}/fd/${name}`);
      return paths.some((path) => Deno.readLinkSync(path) === join(world.home, "held"));
    } catch {
      return false; // It has just ended.
    }
  };
  return processesOf(world).filter(({ pid }) => holds(pid)).map(({ command }) => command);
}

scenario("the receiver that a hook leaves behind holds none of the hook's descriptors", async (world) => {
  Object.assign(world.env, new Herdr(world, "kimi").env);
  const kimi = new Peer(world, { env: { C2C_MCP_CLIENT_TYPE: "kimi" } });
  const stdin = JSON.stringify({ hook_event_name: "SessionStart", session_id: kimi.sessionId, cwd: world.home });
  await kimi.run([...HOLDING, C2C, "hook", "kimi"], { stdin });
  await until("its receiver", async () => /typed/.test((await kimi.json(["list"]))[0].wake.reason), 10_000);
  assert.deepEqual(holders(world), []);
}, needs("ps", "/proc"));

scenario("nor does a job, or the relay's connector", async (world) => {
  const machine = await Machine.on(world, await Relay.start(world), "laptop"), { home } = machine.world;
  standInForJobs(machine.world);
  const ann = await Peer.register(machine.world, "ann");
  await ann.run([...HOLDING, C2C, "spawn", "claude", "touch begun; sleep 600"]);
  await ann.run([...HOLDING, C2C, "relay", "pair"]);
  await until("both", () => existsSync(join(home, "begun")) && machine.connectors().length === 1);
  assert.deepEqual(holders(machine.world), []);
}, needs("/proc"));

scenario("a managed client has no descriptor that it would not have if started plainly", async (world) => {
  const { pid } = await new StandIn(world, { then: "exec sleep 600" }).start(["-n", "rev"]);
  const plain = new Peer(world);
  const descriptorsOf = (pid: number) => namesIn(`/proc/${pid}/fd`).join();
  await until("it to settle", () => pidsOf(world, /^sleep 600$/).includes(pid));
  // A program that has only just started may still have a library open.
  await until("the same descriptors", () => descriptorsOf(pid) === descriptorsOf(plain.pid), 10_000);
}, needs("ps", "/proc"));

scenario("started with SIGCHLD ignored, c2c runs its own children and passes the default on", async (world) => {
  const client = new StandIn(world, { then: "exit 7" }), cwd = await world.repo();
  // Past the launcher's shell, which may reset the signal, as a compiled binary would be started.
  const start = (words: string[]) => {
    const script = Deno.readTextFileSync(C2C).replace(/^exec /m, "exec env --ignore-signal=CHLD ");
    return client.user.run(["sh", "-c", script, C2C, ...words], { cwd });
  };
  assertShape(await start(["register", "-a", "ann"]), { code: 0 });
  assertShape(await client.user.json(["list", "--global"]), [{ alive: true, repo_path: Deno.realPathSync(cwd) }]);

  // A shell would reset it too, so the client is a program that only reports.
  const { code, stdout } = await start(["start", "claude", "--bin", "/bin/cat", "--", "/proc/self/status"]);
  assert.equal(code, 0);
  assert.equal(BigInt(`0x${/^SigIgn:\s*(\w+)/m.exec(stdout)![1]}`) & 0x7fffffffn, 0n);
}, needs("git", "ps", "/proc"));

scenario("a registered session sends, polls and runs its hooks without git or ps", async (world) => {
  const cwd = await world.repo();
  for (const name of ["git", "ps"] as const) tripwire(world, `${world.dir}/bin/${name}`, toolPath(name));
  const env = { PATH: `${world.dir}/bin:${world.env.PATH}` };
  // The conflict watcher does run git, so it is started by sessions that have the usual PATH.
  for (const alias of ["one", "two"]) await Peer.register(world, alias, { cwd });
  await caughtUp(world, "one-session");
  const [ann, claude] = [await Peer.register(world, "ann", { cwd, env }), await Hooked.start(world, { cwd, env })];
  assert.match(tripped(world), /bin\/git /);
  Deno.removeSync(`${world.dir}/tripped`);

  await ann.send(claude.alias, "one");
  assert.match(await claude.prompt(), /one/);
  await claude.send("ann", "two");
  for (const event of ["PostToolBatch", "Stop"]) await claude.fire(event);
  assert.deepEqual([await ann.peek(), await ann.poll()], [["two"], ["two"]]);

  assert.equal(tripped(world), "");
}, needs("git", "ps"));

scenario("a hook whose input never comes gives up with 0, and the mail waits", async (world) => {
  const [ann, claude] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  await ann.send(claude.alias, "one");
  const hook = claude.spawn(["hook", "claude"]);
  const { code, stdout } = await hook.output();
  await hook.stdin.close().catch(() => {});
  assert.deepEqual([code, stdout.length, await claude.poll()], [0, 0, ["one"]]);
});

scenario("an MCP server ends with its client, though its input is open and a call is waiting", async (world) => {
  const [ann] = await peers(world, "ann", "bob");
  const client = belowAClient(world, "mcp", { env: ann.env });
  const params = { name: "wait_for_message", arguments: { from: "bob", mode: "block" } };
  await client.write({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  await client.write({ jsonrpc: "2.0", id: "after it", method: "ping" });
  await client.printed("after it");
  await client.kill();
  await untilNoneLeft(world);
});

scenario("of subscribe daemons that start together one stays, and the others exit 0", async (world) => {
  const machine = await Machine.on(world, await Relay.start(world), "laptop");
  await machine.ok(["relay", "identity", "init"]);
  const codes: number[] = [];
  const runs = [1, 2, 3, 4].map(async () => codes.push((await machine.c2c(["relay", "subscribe-daemon"])).code));
  await until("three to leave", () => codes.length === 3, 20_000);
  await until("an answer", async () => (await machine.c2c(["relay", "subscribe-daemon", "shutdown"])).code === 0);
  await Promise.all(runs);
  assert.deepEqual(codes, [0, 0, 0, 0]);
});

scenario("stop signals no process by way of a thread that has a recorded pid", async (world) => {
  const client = new StandIn(world, { then: "exit" });
  await world.run(client.command("-n", "rev"));
  const stranger = belowAClient(world, "monitor --json -a rev");
  await stranger.printed("monitor.ready");
  const [pid] = pidsOf(world, /main\.js monitor/);
  const thread = Math.max(...[...Deno.readDirSync(`/proc/${pid}/task`)].map(({ name }) => Number(name)));
  assert.notEqual(thread, pid);
  const path = join(world.home, ".local/share/c2c/instances/rev/instance.json");
  const record = JSON.parse(Deno.readTextFileSync(path));
  const started = (await world.run(["ps", "-o", "lstart=", "-p", `${pid}`], { env: { TZ: "UTC0" } })).stdout;
  const claimed = { ...record.supervisor, pid: thread, pidStart: Date.parse(`${started.trim()} UTC`) / 1000 };
  Deno.writeTextFileSync(path, JSON.stringify({ ...record, supervisor: claimed, agent: claimed }));

  assertShape(await client.user.json(["stop", "rev"]), { was_running: false });
  assert.ok(await isRunning(world, pid!));
}, needs("ps", "/proc"));

scenario("no installed hook, server or plugin names c2c but by its whole path", async (world) => {
  const user = new Peer(world), names = CLIENTS.filter(({ installer }) => installer).map(({ name }) => name);
  for (const name of names) await user.ok(["install", name, ...["pi", "hermes"].includes(name) ? [] : ["--with-mcp"]]);
  const configs = Object.keys(snapshot(world.home)).filter((path) =>
    /\.(json|toml|sh)$/.test(path) && !/\/\.c2c\//.test(path)
  );
  const calls = configs.flatMap((path) =>
    Deno.readTextFileSync(path).match(/[^\s"'(]*c2c['"]? hook |(?<=command"?\s*[:=]\s*\[?\s*")[^\s"]*c2c"/g) ?? []
  );
  assert.ok(calls.length > 2 * names.length, `${calls.length} calls`);
  assert.deepEqual(calls.filter((call) => !call.startsWith(C2C)), []);
});

scenario("a plugin whose c2c has moved takes the next from the PATH, never from the project", async (world) => {
  tripwire(world, join(world.home, "c2c"));
  tripwire(world, join(world.home, "bin/c2c"));
  const run = (PATH: string, C2C_BIN?: string) => {
    const command = commandOf({ settings: { command: ["/moved/c2c"] }, env: { PATH, C2C_BIN } });
    return world.run(["/usr/bin/env", ...command, "--version"], { env: { PATH } });
  };
  for (const chosen of [undefined, "c2c"]) {
    assertShape(await run(`.:bin::${dirname(C2C)}:/usr/bin`, chosen), { code: 0, stdout: /^\d+\.\d+/ });
  }
  assert.notEqual((await run(".:bin:")).code, 0);

  await new Peer(world).ok(["install", "hermes"]);
  const plugin = join(world.home, ".hermes/plugins/c2c"), settings = join(plugin, "settings.json");
  put(settings, Deno.readTextFileSync(settings).replace(C2C, "/moved/c2c"));
  const script = "import program; print(program.run(['--version'], 'hermes-1'))";
  const env = { PYTHONPATH: plugin, C2C_BIN: "c2c", PATH: `.:bin::${world.env.PATH}` };
  assertShape(await world.run([toolPath("python3"), "-c", script], { env }), { stdout: /^\d+\.\d+/ });
  assert.equal(tripped(world), "");
}, needs("python3"));

scenario("the tests find a world's processes by ps, as on a Mac, just as by /proc", async (world) => {
  await using other = new World();
  const [{ pid }] = [new Peer(world), new Peer(other)];
  await until("the peer's process", () => processesOf(world).some(({ command }) => command.endsWith("sleep 3600")));

  assertShape(fromPs(world.home), [{ pid, command: /sleep 3600$/ }]);
}, needs("ps", "/proc"));
