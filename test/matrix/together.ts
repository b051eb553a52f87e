// Takes about 120 s on 1.5 cores.
import { isDeepStrictEqual } from "node:util";
import assert from "node:assert/strict";
import { step } from "../attach/waking.ts";
import { Dashboard } from "../dashboard/dashboard.ts";
import { until, World } from "../support/world.ts";
import { Asker } from "./stuck.ts";
import { type Agent, ALL_REAL, CLIENTS, Swarm } from "./swarm.ts";

Deno.test("all the real clients at once", ALL_REAL, async (t) => {
  await using world = new World();
  const swarm = await Swarm.install(world);
  const agents: Agent[] = [];
  // Whether each wakes before a prompt is for its own tests, and for the full matrix.
  for (const client of CLIENTS) agents.push(await swarm.start(client, { timeoutMs: 3000 }));

  await step(t, "each reports its turns once it is told to", async () => {
    await swarm.tester.ok(["config", "set", "captureTurns", "true", "--global"]);
    const dashboard = await Dashboard.start(world);
    for (const agent of agents) {
      await swarm.idle(agent);
      await agent.pane.submit("What is new");
      const turn = ["person", "What is new", ["kimi", "copilot"].includes(agent.client) ? undefined : "Done."];
      await until(
        `the turn of ${agent.client}`,
        async () => isDeepStrictEqual((await dashboard.turns(agent.alias)).at(-1), turn),
      );
    }
  });

  const askers: Asker[] = [];
  for (const agent of agents) askers.push(await Asker.of(world, swarm, agent));
  const forAll = async (work: (asker: Asker) => Promise<void>) => {
    const failures = await Promise.all(
      askers.map((asker) =>
        work(asker).then(
          () => [],
          async (error) => `${asker.agent.client}: ${error.stack}\n${await asker.agent.pane.capture()}`,
        )
      ),
    );
    if (failures.flat().length > 0) assert.fail(failures.flat().join("\n").replace(/\s{2,}/g, "  "));
  };
  await step(
    t,
    "each shows as failing on 429 and 401, is reported once, and answers when its provider is back",
    () => forAll((asker) => asker.outlastProvider()),
  );
  await step(t, "each is reported once when its dialog is left open", () => forAll((asker) => asker.outlastDialog()));
});
