// Takes about 15 s on 0.5 cores.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { Hooked } from "../claude/hooked.ts";
import { Meddler } from "../relay/meddler.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { storePath } from "../support/layout.ts";
import { Peer } from "../support/peer.ts";
import { Machine, pairedMachines, Relay } from "../support/relay.ts";
import { C2C, until, type World } from "../support/world.ts";
import { belowAClient, pidsOf, replaceableCopy, untilNoneLeft } from "./processes.ts";

/** Runs a script in an empty network namespace, and gives the kernel's count of its tries to reach anything. */
async function triesToConnect(peer: Peer, script: string): Promise<number> {
  const counted = `ip link set lo up; (${script}) >&2 && cat /proc/net/snmp`;
  const { code, stdout, stderr } = await peer.run(["unshare", "-rn", "sh", "-c", counted], {
    env: { PATH: `${C2C.replace(/\/[^/]*$/, "")}:/usr/bin:/bin:/usr/sbin` },
  });
  assert.equal(code, 0, stderr);
  const [names, counts] = stdout.split("\n").map((line) => line.split(" "));
  return ["OutRequests", "OutNoRoutes"].reduce((sum, name) => sum + Number(counts![names!.indexOf(name)]), 0);
}

scenario("until a relay is set up, no command sends a packet or looks up a name", async (world) => {
  const claude = new Hooked(world);
  await Peer.register(world, "ann");
  const hook = (event: string) => `echo '${claude.payload(event).stdin}' | c2c hook claude`;
  const commands = [
    ...["c2c install claude", hook("SessionStart"), "c2c send ann hi", "c2c send far@0123456789ab hi", hook("Stop")],
    ...["c2c health", "c2c status", "c2c list --relay", "c2c whoami --relay", "c2c poll-inbox", "c2c --version"],
    ...["doctor", "doctor --relay", "relay status"].map((words) => `{ c2c ${words} || [ $? = 1 ]; }`),
  ];
  assert.equal(await triesToConnect(claude, commands.join(" && ")), 0);
  assert.notEqual(await triesToConnect(claude, "! c2c relay status --relay-url http://127.0.0.1:7331"), 0);
}, needs("user namespaces", "ip"));

scenario("what a machine cannot store stays on the relay, and arrives once it can", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const [server, stranger] = [await Machine.on(world, meddler, "server"), await Machine.on(world, meddler, "stranger")];
  const bob = await Peer.register(server.world, "bob");
  await server.ok(["relay", "pair"]);
  await stranger.ok(["relay", "identity", "init"]);
  let offers = 0;
  meddler.onDeliveries = (deliveries) => (offers += deliveries.length, deliveries);
  using database = new DatabaseSync(storePath(server.world));
  database.exec(`PRAGMA busy_timeout = 10000;
    CREATE TRIGGER outage BEFORE INSERT ON messages BEGIN SELECT RAISE(ABORT, 'database or disk is full'); END`);

  // Unlike a paired machine, this sender keeps no copy to send again.
  const send = ["relay", "dm", "send", "--alias", "ann", `bob@${(await server.json(["host-id"])).host_id}`, "precious"];
  await until("the machine to be known", async () => (await stranger.c2c(send)).code === 0);
  await until("a second offer", () => offers >= 2, 20_000);
  database.exec("DROP TRIGGER outage");

  assertShape(await bob.json(["wait-inbox", "--timeout", "60"]), [{ content: "precious" }]);
});

function stub(world: World, answer: (path: string) => Response) {
  const server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    ({ url }) => answer(new URL(url).pathname),
  );
  world.defer(() => server.shutdown());
  return { url: `http://127.0.0.1:${server.addr.port}` };
}

scenario("no relay command succeeds unless both the status and the body say so", async (world) => {
  let answer = () => new Response();
  const machine = await Machine.on(world, stub(world, () => answer()), "laptop");
  const body = { ts: 1, message_id: "m", messages: [], peers: [], lease: {}, delivered_to: [], skipped: [] };
  const commands = ["status", "list", "register --alias ann", "dm send --alias ann bob hi", "dm peek --alias ann"];
  for (const [status, ok] of [[503, true], [200, false]] as const) {
    answer = () => Response.json({ ...body, ok }, { status });
    for (const words of [...commands, "pair --json"]) {
      const { code, stdout } = await machine.c2c(["relay", ...words.split(" ")]);
      assertShape({ code, ...JSON.parse(stdout) }, { code: 1, ok: false, error_code: ok ? "not_a_relay" : "refused" });
    }
  }
});

scenario("a connector and a subscriber that are turned away come back no sooner than they were told", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const machine = await Machine.on(world, meddler, "laptop");
  await machine.ok(["relay", "pair"]);
  await machine.ok(["relay", "register", "--alias", "bob"]);
  const times: Record<string, number[]> = { "/machine": [], "/peek_inbox": [] };
  // As a proxy answers: with no JSON. The subscriber's first look, before it subscribes, is let through.
  let isSubscribing = false;
  meddler.onRequest = ({ path }, forward) => {
    isSubscribing ||= path === "/ws/subscribe";
    if (path === "/peek_inbox" && !isSubscribing) return forward();
    times[path]?.push(Date.now());
    return new Response("Slow down", { status: 429, headers: { "Retry-After": "2" } });
  };
  belowAClient(machine.world, "relay subscribe --alias bob");
  await machine.killConnector();
  await machine.c2c(["relay", "connect"]);

  await until("both to come back", () => Object.values(times).every(({ length }) => length >= 2));
  for (const [first, second] of Object.values(times)) assert.ok(second! - first! >= 2000, JSON.stringify(times));
});

scenario(
  "the connector has one keeper through a crash and an upgrade, and none once it is told to go",
  async (world) => {
    const { laptop } = await pairedMachines(world, await Relay.start(world));
    const { program, upgrade } = replaceableCopy(laptop.world);
    await laptop.ok(["relay", "disconnect"]);
    await untilNoneLeft(laptop.world);
    const run = (...words: string[]) => laptop.world.run([program, "relay", ...words]);
    const connectorOtherThan = async (old?: number) => {
      const isAlone = () => laptop.connectors().length === 1 && pidsOf(laptop.world, /C2C_SERVICE/).length === 1;
      return await until("one connector", () => isAlone() && laptop.connectors().find(({ pid }) => pid !== old)?.pid);
    };

    await run("connect");
    const first = await connectorOtherThan();
    Deno.kill(first, "SIGKILL");
    await run("connect"); // Before the first keeper has started another.
    const second = await connectorOtherThan(first);
    upgrade();
    await connectorOtherThan(second);

    await run("disconnect");
    await untilNoneLeft(laptop.world);
  },
);
