// Takes about 20 s on 0.6 cores.
// Part of `deno task long`: the rarer paths of a team.
import assert from "node:assert/strict";
import { assertRefused, scenario } from "../support/checks.ts";
import { until } from "../support/world.ts";
import { member, NEEDS, StandInTeam } from "./stage.ts";

for (const [alias, options] of [["web-5.1", []], ["ann", ["--remove"]]] as const) {
  const down = ["team", "down", ...options];
  scenario(`work that ${alias} left unfinished stays aside after \`${down.join(" ")}\``, async (world) => {
    const team = await StandInTeam.make(world);
    team.writeConfig(`merge = "auto"${member(alias)}`);
    await team.ok(["team", "up", "--yes"]);
    const { message_id } = await team.json(["todo", "add", "First"]);
    await team.hears(alias, "First");
    await team.as(alias, `echo half >half; c2c todo drop ${message_id}`);
    await until("a new branch", async () => (await team.member(alias)).branch !== `c2c/${alias}`);

    await team.ok(down);
    await team.ok(["team", "up"]);
    const { branch, unmerged_files } = await team.member(alias);
    assert.deepEqual([branch, unmerged_files], [`c2c/${alias}.2`, []]);
    assert.equal(await team.sh(`git show c2c/${alias}:half`), "half");
  }, NEEDS);
}

scenario("an alias that could not start is refused before anything is made", async (world) => {
  const team = await StandInTeam.make(world);
  team.writeConfig(member("ann") + member("gpt-5"));
  assertRefused(await team.c2c(["team", "up", "--yes"]), /"gpt" is reserved/);
  assert.equal(await team.sh("git branch --format='%(refname:short)'"), "main");
}, NEEDS);
