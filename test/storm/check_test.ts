import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { needs, toolPath } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import type { World } from "../support/world.ts";

const CHECK = fileURLToPath(new URL("../../scripts/storm/check.py", import.meta.url));

function shown(number: number, more: object = {}) {
  return {
    event: "shown",
    by: "bob",
    id: `${number}`,
    sender: "ann",
    body: `direct:m${number}`,
    repeat: false,
    ...more,
  };
}

/** The logs of a sound storm, in which one message was repeated after a later one. */
function sound() {
  return {
    planned: { event: "planned", at: 0, messages: 2, faults: ["kill"] },
    first: { event: "confirmed", by: "ann", token: "m1", body: "direct:m1", to: ["bob"] },
    second: { event: "confirmed", by: "ann", token: "m2", body: "direct:m2", to: ["bob"] },
    shownFirst: shown(1),
    shownSecond: shown(2),
    again: shown(1, { repeat: true }),
    fault: { event: "fault", name: "kill", evidence: { killed: 1 } },
    refused: { event: "refused", by: "ann", text: "the disk is full" },
    exited: { event: "exited", by: "bob", code: -9, had_answered: true, text: "" },
    named: { event: "named", by: "bob", alias: "bob" },
    roll: { event: "roll", dead: [] },
    heartbeat: { event: "heartbeat", is_beating: true },
    before: { event: "handles", moment: "before", most: { attach: 30 } },
    after: { event: "handles", moment: "after", most: { attach: 32 } },
    ended: { event: "ended", at: 1, leftovers: [] },
  };
}

/** Checks a sound storm with some events changed, or left out where the change is null. */
async function violations(world: World, changes: object, remains = "direct:m1") {
  const events = Object.entries(sound()).filter(([name]) => changes[name] !== null)
    .map(([name, event]) => JSON.stringify({ ...event, ...changes[name] }));
  for (const folder of ["logs", "remains/.c2c"]) Deno.mkdirSync(join(world.dir, folder), { recursive: true });
  Deno.writeTextFileSync(join(world.dir, "logs/all.jsonl"), events.join("\n"));
  Deno.writeTextFileSync(join(world.dir, "remains/.c2c/c2c.db-wal"), `\0${remains}\0`);
  const { code, stdout, stderr } = await world.run([toolPath("python3"), CHECK, world.dir]);
  const kinds = [...stdout.matchAll(/^VIOLATION (.*):/gm)].map(([, kind]) => kind);
  assert.deepEqual([code, stderr], [kinds.length > 0 ? 1 : 0, ""]);
  return kinds;
}

const CASES: [string, object][] = [
  ["lost", { shownSecond: null }],
  ["stray", { again: { by: "cat" } }],
  ["unmarked repeat", { again: { repeat: false } }],
  ["doubled", { again: { id: "3" } }],
  ["out of order", { shownFirst: null }],
  ["process leak", { ended: { leftovers: ["c2c attach"] } }],
  ["handle leak", { after: { most: { attach: 60 } } }],
  ["died", { exited: { code: 1 } }],
  ["unexplained error", { refused: { text: "a bug in c2c" } }],
  ["taken for dead", { roll: { dead: ["bob"] } }],
  ["renamed", { named: { alias: "storm-wren" } }],
  ["schedule stalled", { heartbeat: { is_beating: false } }],
  ["fault missed", { fault: { evidence: null } }],
  ["incomplete", { planned: { messages: 3 } }],
  ["incomplete", { ended: null }],
];

scenario("the checker passes a sound storm, and names each kind of violation", async (world) => {
  assert.deepEqual(await violations(world, {}), []);
  for (const [kind, changes] of CASES) assert.deepEqual(await violations(world, changes), [kind]);
  assert.deepEqual(await violations(world, {}, "ephemeral:m7"), ["ephemeral remains"]);
}, needs("python3"));
