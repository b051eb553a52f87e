// The real Claude Code with slow start hooks: `deno task long` runs it, since a stall would outlast their timeout.
// Takes about 20 s on 0.7 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { until } from "../support/world.ts";
import { REAL, setUp } from "./stage.ts";

for (const [slowed, count] of [["its start hook is", 1], ["its start hook and its new receiver are", 2]] as const) {
  scenario(`mail that follows /clear reaches the same agent once, though ${slowed} slow`, async (world) => {
    const { tester, start, rowOf, untilSeen } = await setUp(world);
    const [slow, entered] = [join(world.dir, "slow"), join(world.dir, "entered")];
    const file = join(world.home, ".claude", "settings.json"), settings = JSON.parse(Deno.readTextFileSync(file));
    for (const hook of settings.hooks.SessionStart[0].hooks.slice(0, count)) {
      hook.command = `if [ -e ${slow} ]; then : >${entered}; sleep 3; fi; ${hook.command}`;
    }
    Deno.writeTextFileSync(file, JSON.stringify(settings));
    const claude = await start({ script: ({ fresh }) => `Read: ${bodiesIn(fresh)}` });
    await untilSeen(await tester.send(claude.alias, "before clearing"));
    await until("it to rest", async () => (await rowOf(claude.pid)).wake.code === "receiver");

    Deno.writeTextFileSync(slow, "");
    await claude.submit("/clear");
    await until("its start hook", () => existsSync(entered));
    if (count === 1) await until("a new id", async () => (await rowOf(claude.pid)).session_id !== claude.sessionId);
    await untilSeen(await tester.send(claude.alias, "after clearing"));

    assert.equal(claude.model.requestsWith("\nafter clearing\n").length, 1);
    assert.deepEqual((await tester.json(["list", "--all"])).map(({ alias }) => alias), ["tester", claude.alias]);
    await untilSeen(await tester.send(claude.alias, "and later"));
  }, REAL);
}
