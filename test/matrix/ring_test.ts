// Takes about 65 s on 1.5 cores.
import { isDeepStrictEqual } from "node:util";
import { Dashboard } from "../dashboard/dashboard.ts";
import { scenario } from "../support/checks.ts";
import { until } from "../support/world.ts";
import { type Agent, ALL_REAL, CLIENTS, Swarm } from "./swarm.ts";

scenario("in a ring of all eight real clients, each writes to the next, which wakes and answers", async (world) => {
  const swarm = await Swarm.install(world);
  const agents: Agent[] = [];
  // Whether each wakes before a prompt is for its own tests, and for the full matrix.
  for (const client of CLIENTS) agents.push(await swarm.start(client, { timeoutMs: 3000 }));

  for (const [at, agent] of agents.entries()) await swarm.exchange(agent, agents[(at + 1) % agents.length]);

  // While they all run: each reports its turns once it is told to.
  await swarm.tester.ok(["config", "set", "captureTurns", "true", "--global"]);
  const dashboard = await Dashboard.start(world);
  for (const agent of agents) {
    await swarm.idle(agent);
    await agent.pane.submit("What is new");
    const turn = ["person", "What is new", agent.client === "kimi" ? undefined : "Done."];
    await until(
      `the turn of ${agent.client}`,
      async () => isDeepStrictEqual((await dashboard.turns(agent.alias)).at(-1), turn),
    );
  }
}, ALL_REAL);
