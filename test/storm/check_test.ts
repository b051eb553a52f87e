// Takes about 5 s on 1 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { needs, toolPath } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import type { World } from "../support/world.ts";

const CHECK = fileURLToPath(new URL("../../scripts/storm/check.py", import.meta.url));

function confirmed(body: string, more: object = {}) {
  const token = body.split(":")[1];
  return { event: "confirmed", by: "ann", writer: "ann", token, id: token, body, to: ["bob"], ...more };
}

function shown(body: string, more: object = {}) {
  const id = body.split(":")[1];
  return { event: "shown", by: "bob", id, sender: "ann", body, repeat: false, parent: null, ...more };
}

function notice(parent: string, body: string) {
  return shown(body, { by: "ann", id: `about-${parent}`, sender: "c2c-system", parent });
}

/**
 * The logs of a sound storm. One message was repeated after a later one. Bob was renamed, so a message from another
 * machine came back, and then swept, so a post skipped him. He answered one ask, and another expired unseen.
 */
function sound() {
  return {
    planned: { event: "planned", at: 0, seed: 1, messages: 6, faults: ["kill"] },
    ann: { event: "called", agent: "ann", alias: "ann" },
    bob: { event: "called", agent: "bob", alias: "bob" },
    rob: { event: "called", agent: "bob", alias: "rob" },
    first: confirmed("direct:m1"),
    second: confirmed("direct:m2"),
    shownFirst: shown("direct:m1"),
    shownSecond: shown("direct:m2"),
    again: shown("direct:m1", { repeat: true }),
    ask: confirmed("ask:m3"),
    shownAsk: shown("ask:m3"),
    answer: confirmed("answer:re-m3", { by: "bob", writer: "bob", to: ["ann"] }),
    shownAnswer: shown("answer:re-m3", { by: "ann", sender: "rob@server" }),
    neglected: confirmed("neglected:m4"),
    expired: notice("m4", 'Your ask "neglected:m4" has expired: rob did not answer.'),
    misnamed: confirmed("ephemeral:m5", { address: "bob@server" }),
    returned: notice("m5", "Your message to bob@server was not delivered: nobody there has that alias."),
    sweeping: { event: "sweeping", agent: "bob", alias: "rob" },
    post: confirmed("room:m6", { skipped: ["rob"] }),
    absence: notice("m2", "rob has ended without reading your message m2."),
    fault: { event: "fault", name: "kill", evidence: { killed: 1 } },
    refused: { event: "refused", by: "ann", text: "the disk is full" },
    unknown: { event: "refused", by: "ann", text: "alias 'bob' is not registered. That agent is now rob" },
    exited: { event: "exited", by: "bob", code: -9, had_answered: true, text: "" },
    gateway: { event: "gateway exited", by: "driver", code: -9, had_answered: true, text: "" },
    named: { event: "named", by: "bob", alias: "bob" },
    roll: { event: "roll", dead: [] },
    roster: { event: "roster", stale: [] },
    heartbeat: { event: "heartbeat", is_beating: true },
    before: { event: "handles", moment: "before", most: { attach: 30 } },
    after: { event: "handles", moment: "after", most: { attach: 32 } },
    ended: { event: "ended", at: 1, leftovers: [] },
  };
}

/** Checks a sound storm with some events changed, or left out where the change is null. */
async function violations(world: World, changes: object, remains = "direct:m1 ephemeral:m5") {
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

const STAYS_OPEN = 'rob has ended without answering your ask "neglected:m4". It stays open';
const CASES: [string, object][] = [
  ["lost", { shownSecond: null }],
  ["lost, ephemeral remains", { returned: null }],
  ["lost", { misnamed: { address: "ann@server" } }],
  ["lost", { post: { skipped: [] } }],
  ["lost", { sweeping: null }],
  ["misdelivered", { again: { by: "cat" } }],
  ["misdelivered", { absence: { by: "cat" } }],
  ["lost, misdelivered, ask untold", { shownAnswer: { by: "cat" } }],
  ["ask untold", { answer: null, shownAnswer: null }],
  ["lost, ask untold", { expired: null }],
  ["lost, ask untold", { expired: { body: STAYS_OPEN } }],
  ["stray", { again: { id: "m9", body: "direct:m9" } }],
  ["wrong sender", { again: { sender: "rob" } }],
  ["unmarked repeat", { again: { repeat: false } }],
  ["doubled", { again: { id: "m9" } }],
  ["out of order", { shownFirst: null }],
  ["process leak", { ended: { leftovers: ["c2c attach"] } }],
  ["handle leak", { after: { most: { attach: 60 } } }],
  ["died", { exited: { code: 1 } }],
  ["died", { gateway: { code: 1 } }],
  ["unexplained error", { refused: { text: "a bug in c2c" } }],
  ["unexplained error", { unknown: { text: "alias 'ann' is not registered" } }],
  ["stale roster", { roster: { stale: ["bob"] } }],
  ["taken for dead", { roll: { dead: ["bob"] } }],
  ["renamed", { named: { alias: "storm-wren" } }],
  ["schedule stalled", { heartbeat: { is_beating: false } }],
  ["fault missed", { fault: { evidence: null } }],
  ["incomplete", { planned: { messages: 7 } }],
  ["incomplete", { ended: null }],
];

scenario("the checker passes a sound storm, and names each kind of violation", async (world) => {
  assert.deepEqual(await violations(world, {}), []);
  for (const [kinds, changes] of CASES) {
    assert.deepEqual(await violations(world, changes), kinds.split(", "), JSON.stringify(changes));
  }
  assert.deepEqual(await violations(world, {}, "ephemeral:m7"), ["ephemeral remains"]);
}, needs("python3"));
