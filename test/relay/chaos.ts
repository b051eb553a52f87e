// Takes about 25 s on 1.5 cores.
import assert from "node:assert/strict";
import { Harness } from "../attach/harness.ts";
import { needs } from "../rig/needs.ts";
import { Cable } from "../support/cable.ts";
import { scenario } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { killAll } from "../support/processes.ts";
import { type Machine, Nats, pairedMachines, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";

/** A release is tested with 10,000. */
const MESSAGES = Number(Deno.env.get("CHAOS_MESSAGES") ?? 2000);
const IN_FLIGHT = 30;
const SENDERS = [["laptop", "ann"], ["laptop", "cat"], ["server", "bob"], ["server", "dan"]] as const;

/** Breaks something, and gives the way to mend it. */
type Fault = () => Promise<(() => unknown) | void>;

/** Four senders, two on each machine, write to the other side. Each fault strikes in mid-flight. */
async function weather(world: World, cable: Cable, faultsFor: (machines: Record<string, Machine>) => Fault[]) {
  const machines = await pairedMachines(world, cable);
  const faults = faultsFor(machines);
  const senders = await Promise.all(SENDERS.map(async ([host, alias]) => ({
    from: `${alias}@${host}`,
    to: `reader@${host === "laptop" ? "server" : "laptop"}`,
    harness: await Harness.start(machines[host].world, alias),
    ids: [] as string[],
  })));
  const readers = await Promise.all(Object.values(machines).map(({ world }) => Harness.start(world, "reader")));
  const shown: Json[] = [];
  const read = async () => {
    for (const reader of readers) shown.push(...await reader.ask("call", { name: "poll_inbox", arguments: {} }));
  };

  for (const [round, fault] of faults.entries()) {
    const share = Math.ceil(MESSAGES / SENDERS.length * (round + 1) / faults.length);
    const mostSent = () => Math.max(...senders.map(({ ids }) => ids.length)), sentBefore = mostSent();
    let goal = Infinity; // Nobody stops before the fault has struck, however long that takes.
    const sending = Promise.all(senders.map(async ({ harness, to, ids }) => {
      while (ids.length < goal) {
        const letter = { to_alias: to, content: `confidential ${ids.length}` };
        ids.push((await harness.ask("call", { name: "send", arguments: letter })).message_id);
      }
    }));
    await until("mail to be in flight", () => senders.every(({ ids }) => ids.length > sentBefore + IN_FLIGHT));
    const mend = await fault().finally(() => goal = Math.max(share, mostSent() + IN_FLIGHT));
    const sentAtFault = mostSent();
    await sending;
    assert.ok(senders.every(({ ids }) => ids.length > sentAtFault), "every sender was still writing");
    await mend?.();
    await read();
  }

  // `relay machines` also starts a connector that was killed after the last send.
  const waiting = async () =>
    (await Promise.all(Object.values(machines).map((machine) => machine.json(["relay", "machines"])))).flat();
  await until("both outboxes to empty", async () => (await waiting()).every((row) => row.waiting === 0), 180_000);
  for (let before = -1; before < shown.length; await read()) before = shown.length;
  assert.equal(shown.length, senders.flatMap(({ ids }) => ids).length);
  assert.ok(shown.length >= MESSAGES);
  for (const { from, ids, harness } of senders) {
    const own = shown.filter(({ from_alias }) => from_alias === from);
    assert.ok(
      own.every((row, at) => row.message_id === ids[at] && row.content === `confidential ${at}` && !row.repeat),
      from,
    );
    await until(
      "the last read receipt",
      async () =>
        (await harness.ask("call", { name: "trace", arguments: { message_id: ids.at(-1) } })).copies[0].state ===
          "seen",
    );
  }
}

function cutting(cable: Cable): Fault {
  return () => Promise.resolve((cable.cut(), () => cable.mend()));
}

function killing(service: Pick<Relay, "start" | "stop">): Fault {
  return async () => (await service.stop(), () => service.start());
}

function killingConnector(machine: Machine): Fault {
  // The senders start another at once, so there is no waiting for none to be left.
  return async () => void await until("a connector to kill", () => !killAll(machine.connectors()));
}

scenario(
  "thousands of messages cross a link that is cut while the relay and both connectors are killed",
  async (world) => {
    const relay = await Relay.start(world);
    const cable = new Cable(world, [relay]);
    await weather(world, cable, ({ laptop, server }) => [
      killingConnector(laptop),
      killingConnector(server),
      killing(relay),
      killingConnector(laptop),
      cutting(cable),
      killingConnector(server),
      killing(relay),
      cutting(cable),
    ]);
    assert.ok(!relay.traces().includes("confidential"));
  },
);

scenario(
  "the same on three NATS nodes behind two gateways, with the leading node and a gateway killed",
  async (world) => {
    const nats = await Nats.start(world, 3);
    const gateways = [await Relay.start(world, { nats }), await Relay.start(world, { nats })];
    const cable = new Cable(world, gateways);
    await weather(world, cable, ({ laptop, server }) => [
      killingConnector(laptop),
      killing(gateways[0]),
      cutting(cable),
      killingConnector(server),
      // These two stay dead.
      async () => void await nats.leaderOf("C2C_LOGS").stop(),
      async () => void await gateways[1].stop(),
      killingConnector(laptop),
      killingConnector(server),
    ]);
    assert.ok(!gateways[0].traces().includes("confidential"));
  },
  needs("nats-server"),
);
