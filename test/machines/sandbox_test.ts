// Takes about 15 s on 0.6 cores.
import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Hooked } from "../claude/hooked.ts";
import { StandIn } from "../managed/stand_in.ts";
import { needs } from "../rig/needs.ts";
import { clockOffBy } from "../storm/weather.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { ageSessions } from "../support/clock.ts";
import { stateHome } from "../support/layout.ts";
import { Monitor } from "../support/monitor.ts";
import { type Json, Peer, peers } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { collect, pairedMachines, Relay } from "../support/relay.ts";
import { C2C, until, type World } from "../support/world.ts";
import { folderWith, Namespaces, pathWithout, refusedPs } from "./simulations.ts";

const WITHOUT_PS = {
  "refused": (world: World) => `${refusedPs(world)}:${world.env.PATH}`,
  "missing": (world: World) => pathWithout(world, "ps"),
};

const statesIn = (rows: Json[]) => Object.fromEntries(rows.map(({ alias, state }) => [alias, state]));

for (const [how, pathOf] of Object.entries(WITHOUT_PS)) {
  scenario(`where ps is ${how}, every command works, doctor says why, and nobody is taken for dead`, async (world) => {
    const [ann, bob, cat] = await peers(world, "ann", "bob", "cat"), env = { PATH: pathOf(world) };
    const dan = await Peer.register(world, "dan", { env });
    await cat.kill();

    for (const words of ["status", "health", "register", "sweep --json", "statusline", "instances", "rooms join dev"]) {
      await ann.ok(words.split(" "), { env });
    }
    await ann.ok(["send", "bob", "once"], { env });
    assert.doesNotMatch((await ann.c2c(["ping", "bob", "--timeout", "0"], { env })).stderr, /\bps\b/);
    const { findings } = JSON.parse((await ann.c2c(["doctor", "--json"], { env })).stdout);
    assertShape(findings.filter(({ check }) => check === "system"), [{ status: "warning", code: "NO_PS" }]);
    assertRefused(await new Peer(world, { env }).c2c(["register", "--alias", "bob"]), /held by the live session/);

    ageSessions(world, 8 * 86400);
    assert.equal(statesIn(await dan.json(["list", "--all"])).bob, "unknown");
    await dan.ok(["register"]);
    assert.deepEqual(statesIn(await bob.json(["list"])), { ann: "alive", bob: "alive", dan: "alive" });
    assert.deepEqual((await bob.poll()).filter((body) => body === "once"), ["once"]);
  }, needs("ps"));

  scenario(`where ps is ${how}, mail to an ended peer is stored once, and its sender is told`, async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob");
    await bob.kill();

    const { stderr } = await ann.ok(["send", "bob", "for later"], { env: { PATH: pathOf(world) } });

    assert.match(stderr, /offline/);
    assert.deepEqual(await bob.poll(), ["for later"]);
  }, needs("ps"));
}

scenario("a receiver that may not signal its agent does not take that for its end", async (world) => {
  const agent = world.spawn(["setpriv", "--reuid=65534", "sleep", "3600"]);
  world.defer(() => Promise.all([agent.stdin.close(), agent.stdout.cancel(), agent.stderr.cancel()]));
  const [ann] = await peers(world, "ann");
  const bob = await Peer.register(world, "bob", { env: { C2C_MCP_CLIENT_PID: `${agent.pid}` } });

  const received = bob.run(["setpriv", "--bounding-set=-kill", C2C, "deliver", "until-mail"]);
  await sleep(3500); // It asks every second, and acts on the answer a second later.
  await ann.send("bob", "still there?");

  assert.match((await received).stdout, /you have mail/);
  assert.equal(statesIn(await ann.json(["list"])).bob, "alive");
}, needs("ps", "another user"));

scenario("a laptop that has slept for days retires nobody, and its receivers go on", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob"), claude = await Hooked.start(world);
  const clock = join(world.dir, "clock"), { FAKETIME: _, ...library } = clockOffBy(world, 0);
  Deno.writeTextFileSync(clock, "+0");
  // The start times that `ps` gives do not move with a sleep.
  const env = { ...library, PATH: world.env.PATH, FAKETIME_TIMESTAMP_FILE: clock, FAKETIME_CACHE_DURATION: "1" };
  for (const peer of [ann, bob, claude]) Object.assign(peer.env, env);
  const woken = claude.woken(), monitor = await Monitor.start(bob);
  await until(
    "the receiver",
    async () => (await ann.json(["list"])).some((row) => row.wake.expected && row.pid === claude.pid),
  );

  const sleepers = processesOf(world);
  const signal = (name: Deno.Signal) =>
    sleepers.forEach(({ pid }) => existsSync(`/proc/${pid}`) && Deno.kill(pid, name));
  signal("SIGSTOP");
  Deno.writeTextFileSync(clock, "+9d");
  await sleep(1100);
  signal("SIGCONT");

  for (const _ of [1, 2, 3, 4]) {
    assert.deepEqual(Object.values(statesIn(await ann.json(["list"]))), Array(3).fill("alive"));
  }
  assertShape(await ann.json(["sweep"]), { dropped_regs: [] });
  for (const alias of ["bob", claude.alias]) await ann.send(alias, "good morning");
  assert.match(await woken, /c2c mail/);
  await monitor.bodiesUpTo("good morning");
}, needs("faketime", "ps", "/proc"));

scenario("a connector that was started with no network gives way to one that has", async (world) => {
  const { laptop, server } = await pairedMachines(world, await Relay.start(world));
  const ann = await Peer.register(laptop.world, "ann"), bob = await Peer.register(server.world, "bob");
  await laptop.ok(["relay", "disconnect"]);

  assert.equal((await ann.run(["unshare", "-rn", C2C, "relay", "connect"])).code, 0);
  await until("it to be stranded", () => existsSync(join(stateHome(laptop.world), "relay/connector.stranded")));
  await ann.send("bob@server", "from outside");

  assert.deepEqual(await collect(bob, 1), ["from outside"]);
}, needs("user namespaces"));

scenario("with no machine id, the host id outlasts a change of network, and a copy gets its own", async (world) => {
  Deno.writeTextFileSync(join(world.dir, "empty"), "");
  const mac = await Namespaces.make(
    world,
    "mu",
    `[ ! -e /etc/machine-id ] || mount --bind ${world.dir}/empty /etc/machine-id`,
  );
  world.env.PATH = `${folderWith(world, "cat", "#!/bin/sh\nexit 1\n")}:${world.env.PATH}`;
  const [ann, bob] = await peers(world, "ann", "bob");
  const named = (
    name: string,
    ...words: string[]
  ) => [...mac.prefix, "sh", "-c", 'hostname "$0" && exec "$@"', name, ...words];
  const idAs = async (name: string, env = {}) =>
    JSON.parse((await world.run(named(name, C2C, "host-id", "--json"), { env })).stdout);

  const first = await idAs("laptop.home");
  assertShape(first, { kind: "hostname", value: "laptop.home" });
  assert.deepEqual(await idAs("dhcp-17.cafe"), first);

  cpSync(stateHome(world), join(world.dir, "copy/c2c"), { recursive: true });
  const present = await idAs("dhcp-17.cafe", { C2C_STATE_HOME: join(world.dir, "copy") });
  assert.equal(present.value, "dhcp-17.cafe");
  // Upstream's plugin computes the second for itself.
  for (const { host_id } of [first, present]) {
    await ann.run(named("dhcp-17.cafe", C2C, "send", `bob@${host_id}`, host_id));
  }
  assert.deepEqual(await bob.poll(), [first.host_id, present.host_id]);
}, needs("user namespaces"));

scenario("instance names that differ only in case, and so share a folder on a Mac, are one instance", async (world) => {
  const client = new StandIn(world);
  const { ended } = await client.start(["-n", "Lead"]);

  assertRefused(await world.run(client.command("-n", "lead", "--alias", "other")), /"Lead" is running already/);
  await client.user.ok(["stop", "LEAD"]);

  await ended;
  assertShape(await client.user.json(["instances", "--all"]), [{ name: "Lead" }]);
}, needs("ps"));
