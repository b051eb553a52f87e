// Takes about 60 s on 1.5 cores.
// Part of `deno task long`. CHAOS_SEED gives the faults and the members' paces another order.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { Harness } from "../attach/harness.ts";
import { Cable } from "../support/cable.ts";
import { scenario } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { killAll } from "../support/processes.ts";
import { type Machine, Relay } from "../support/relay.ts";
import { until } from "../support/world.ts";
import { star } from "./rooms_stage.ts";

const SEED = Number(Deno.env.get("CHAOS_SEED") ?? 1);
const POSTS_AROUND_A_FAULT = 15;
const PAUSES_MS = [0, 0, 10, 60];
// An inbox with 10,000 unread messages takes no posts, and on a fast disk the members would get there.
const MOST_POSTS_IN_A_ROUND = 300;

/** Breaks something, and gives the way to mend it. */
type Fault = () => Promise<(() => unknown) | void>;

function killingConnector(machine: Machine): Fault {
  return async () => void await until("a connector to kill", () => !killAll(machine.connectors()));
}

function disconnecting(machine: Machine): Fault {
  return async () => (await machine.ok(["relay", "disconnect"]), () => machine.ok(["relay", "connect"]));
}

scenario(`three machines see every post once and in one order, whatever fails (seed ${SEED})`, async (world) => {
  const relay = await Relay.start(world), cable = new Cable(world, [relay]);
  const machines = await star(world, cable, "server", "desk");
  const members = [];
  for (const [at, alias] of [[0, "ann"], [1, "bob"], [1, "dan"], [2, "cat"]] as const) {
    const harness = await Harness.start(machines[at].world, alias), room_id = at === 0 ? "ops" : "ops@laptop";
    const call = (name: string, args = {}) => harness.ask("call", { name, arguments: args });
    await until("the join", async () => !(await call("join_room", { room_id })).pending);
    members.push({ alias, call, room_id, ids: [] as string[], shown: [] as Json[] });
  }
  const read = async () => {
    for (const { call, shown } of members) {
      shown.push(...(await call("poll_inbox")).filter(({ content }: Json) => content.startsWith("confidential")));
    }
  };

  const faults: Fault[] = [
    ...machines.map(killingConnector),
    ...machines.map(disconnecting),
    () => Promise.resolve((cable.cut(), () => cable.mend())),
    async () => (await relay.stop(), () => relay.start()),
  ];
  const [order] = await fc.sample(fc.shuffledSubarray(faults, { minLength: faults.length }), {
    seed: SEED,
    numRuns: 1,
  });
  const paces = await fc.sample(fc.shuffledSubarray(PAUSES_MS, { minLength: members.length }), {
    seed: SEED,
    numRuns: order.length,
  });
  let longestMs = 0;
  for (const [round, fault] of order.entries()) {
    // Each posts at its own pace, from before the fault until the slowest has posted well after it.
    let isOver = false;
    const counts = members.map(() => 0);
    const sending = Promise.all(members.map(async ({ alias, call, room_id, ids }, at) => {
      for (; !isOver && counts[at] < MOST_POSTS_IN_A_ROUND; counts[at]++) {
        const start = performance.now();
        ids.push((await call("send_room", { room_id, content: `confidential ${alias} ${ids.length}` })).message_id);
        longestMs = Math.max(longestMs, performance.now() - start);
        await sleep(paces[round][at]);
      }
    }));
    const allPostMore = () => {
      const goals = counts.map((count) => Math.min(count + POSTS_AROUND_A_FAULT, MOST_POSTS_IN_A_ROUND));
      return Promise.race([sending, until("more posts", () => counts.every((count, at) => count >= goals[at]))]);
    };
    await allPostMore();
    const mend = await fault();
    await allPostMore();
    isOver = true;
    await sending;
    await mend?.();
    await read();
  }

  const total = members.flatMap(({ ids }) => ids).length;
  await until("every post to arrive", async () => {
    await read();
    return members.every(({ shown, ids }) => shown.length + ids.length >= total);
  }, 180_000);
  const historyOf = async ({ call, room_id }: typeof members[number]): Promise<string[]> =>
    (await call("room_history", { room_id, limit: 2 * total })).map(({ content }: Json) => content)
      .filter((content: string) => content.startsWith("confidential"));
  const placed = await historyOf(members[0]);
  assert.equal(placed.length, total);
  for (const member of members) {
    const { alias, call, ids, shown } = member, isOwn = (content: string) => content.includes(` ${alias} `);
    await until("its own last post", async () => (await historyOf(member)).length >= total);
    assert.deepEqual(await historyOf(member), placed);
    assert.deepEqual(placed.filter(isOwn), ids.map((_, at) => `confidential ${alias} ${at}`));
    assert.deepEqual(shown.map(({ content }) => content), placed.filter((content) => !isOwn(content)));
    await until("the last read receipts", async () => {
      const { copies } = await call("trace", { message_id: ids.at(-1) });
      return copies.length >= 3 && copies.every(({ state }: Json) => state === "seen");
    });
  }
  assert.ok(!relay.traces().includes("confidential"));
  console.log(`${total} posts, the slowest in ${Math.round(longestMs)} ms`);
});
