// Takes about 30 s on 0.5 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { put } from "../attach/files.ts";
import { Harness } from "../attach/harness.ts";
import { REAL, Stage } from "../codex/stage.ts";
import { succeed, useInstalled, User } from "../distribution/installed.ts";
import { StandIn } from "../managed/stand_in.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { standInForJobs } from "../support/jobs.ts";
import { Monitor } from "../support/monitor.ts";
import { contents, type Json, Peer } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { pairedMachines, Relay } from "../support/relay.ts";
import { C2C, until, type World } from "../support/world.ts";

function running(world: World, pattern: RegExp) {
  return processesOf(world).filter(({ command }) => pattern.test(command));
}

function rowsOf({ processes }: Json): string[] {
  return processes.map(({ action, kind }: Json) => `${action} ${kind}`).sort();
}

async function attached(world: World, alias: string, options: { client: string; program?: string; cwd?: string }) {
  const harness = new Harness(world, options);
  await harness.ask("start", { session_id: alias, alias });
  return harness;
}

/** Starts a subscribe daemon, and gives its exit. */
async function startDaemon(world: World, program: string) {
  const ended = world.spawn([program, "relay", "subscribe-daemon"]).output();
  await until("its socket", () => existsSync(join(world.home, ".c2c/relay-subscribe.sock")));
  return { ended };
}

scenario("uninstall all stops what takes mail, names what it leaves, and loses nothing", async (outer) => {
  const { laptop, server } = await pairedMachines(outer, await Relay.start(outer)), { world } = server;
  standInForJobs(world);
  await server.ok(["install", "pi"]);
  const [ann, pi] = [await Peer.register(world, "ann"), await attached(world, "pia", { client: "pi" })];
  const monitor = await Monitor.start(ann, "--drain"), daemon = await startDaemon(world, C2C);
  await ann.ok(["spawn", "claude", "until [ -e release ]; do sleep 0.1; done; echo finished"]);
  const { supervisor } = await new StandIn(world).start(["-n", "managed"]);
  await until("the job to run", () => running(world, /stand-ins\/claude/).length > 0);
  const expected = [
    ...["leave job", "leave supervisor"],
    ...["stop connector", "stop monitor", "stop receiver", "stop subscribe-daemon"],
  ];

  assert.match((await server.ok(["uninstall", "all", "--dry-run"])).stdout, /would stop +connector/);
  assert.deepEqual(rowsOf(await server.json(["uninstall", "all", "--dry-run"])), expected);
  assert.equal(server.connectors().length, 1);
  assert.deepEqual(rowsOf(await server.json(["uninstall", "all"])), expected);

  await Promise.all([pi.ended, monitor.ended, daemon.ended]);
  await (await Peer.register(laptop.world, "bob")).send("ann@server", "while you were away");
  assert.deepEqual(await ann.peek(), []);
  await until("the connector and its keeper to end", () => running(world, /relay connect|C2C_SERVICE/).length === 0);
  assert.ok(processesOf(world).some(({ pid }) => pid === supervisor.pid));
  put(join(world.home, "release"), "");
  await until("the job's result", async () => (await ann.peek()).some((body) => body.includes("finished")));
  assert.deepEqual(server.connectors(), []);
  await server.ok(["relay", "connect"]);
  await until("the mail that waited", async () => (await ann.peek()).includes("while you were away"));
}, needs("ps"));

scenario("what runs ends by itself when the program is deleted, and at once with uninstall self", async (outer) => {
  const { server } = await pairedMachines(outer, await Relay.start(outer)), { world } = server;
  const program = useInstalled(world), user = new User(world, { sessionId: "ann" });
  await server.ok(["relay", "disconnect"]);
  await server.ok(["install", "self"]);
  await user.ok(["register", "--alias", "ann"]);
  await user.ok(["relay", "connect"]);
  const pi = await attached(world, "pia", { client: "pi", program }), daemon = await startDaemon(world, program);
  const monitor = new Monitor(world.spawn([program, "monitor", "--json"], { env: user.env }));
  const dashboard = new Monitor(world.spawn([program, "dashboard"]));
  await Promise.all([monitor.event("monitor.ready"), dashboard.line("http"), user.send("pia", "unread")]);
  await until("the connector", () => server.connectors().length === 1);
  const bin = join(world.home, ".local/bin"), launcher = join(bin, ".c2c-runtime/c2c");
  const installed = existsSync(launcher) ? launcher : program;

  Deno.renameSync(installed, `${installed}.gone`);

  await Promise.all([pi.ended, monitor.ended, dashboard.ended, daemon.ended]);
  await until("the connector to end", () => running(world, /relay connect|C2C_SERVICE/).length === 0);
  Deno.renameSync(`${installed}.gone`, installed);
  assert.deepEqual(contents(await user.json(["peek-inbox", "--alias", "pia"])), ["unread"]);
  await until("that command to start the connector again", () => server.connectors().length === 1);
  assert.match(await succeed(world, [program, "uninstall", "self"]), /^stop +connector/m);
  await until("the connector to end", () => running(world, /relay connect|C2C_SERVICE/).length === 0);
  assert.deepEqual([...Deno.readDirSync(bin)], []);
}, needs("ps"));

scenario("uninstall CLIENT stops the receivers that it served, and no others", async (world) => {
  const [app, other] = [await world.repo("app"), await world.repo("other")], user = new Peer(world, { cwd: app });
  for (const cwd of [app, other]) await user.ok(["install", "opencode"], { cwd });
  const here = await attached(world, "here", { client: "opencode", cwd: app });
  const there = await attached(world, "there", { client: "opencode", cwd: other });
  const pi = await attached(world, "pia", { client: "pi", cwd: app });
  assert.deepEqual((await user.json(["uninstall", "pi"])).processes, []);

  assertShape((await user.json(["uninstall", "opencode"])).processes, [{ name: "here", action: "stop" }]);

  await here.ended;
  for (const harness of [there, pi]) await harness.ask("turn", { origin: "person" });
}, needs("git", "ps"));

scenario(
  "after uninstall codex, the hooks of a running Codex start no receiver until it is installed again",
  async (world) => {
    const stage = await Stage.set(world), { alice, rig, model } = stage;
    const codex = await rig.start();
    const { alias } = await stage.peer("its receiver", (row) => row.wake.expected);

    assert.match((await alice.ok(["uninstall", "codex"])).stdout, new RegExp(`^stop +receiver ${alias}`, "m"));

    stage.on("carry on", "Carrying on");
    await codex.submit("carry on");
    await codex.waitFor("Carrying on");
    await until("the receiver to end", () => stage.receivers().length === 0);
    await stage.peer("its turn to end", (row) => row.activity !== "busy");
    const receipt = await alice.send(alias, "anybody there?");
    assertShape(receipt.wake, { expected: false, reason: /uninstalled/ });
    await alice.c2c(["doctor", "hooks", "--rearm"], { env: rig.env });
    assert.deepEqual([stage.receivers(), model.requestsWith("anybody there?")], [[], []]);

    await alice.ok(["install", "codex"]);
    await alice.c2c(["doctor", "hooks", "--rearm"], { env: rig.env });
    await stage.seenOnce(receipt);
  },
  REAL,
);
