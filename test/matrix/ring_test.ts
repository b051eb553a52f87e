// Takes about 90 s on 2 cores.
import { scenario } from "../support/checks.ts";
import { type Agent, ALL_REAL, CLIENTS, Swarm } from "./swarm.ts";

scenario("in a ring of all the real clients, each writes to the next, which wakes and answers", async (world) => {
  const swarm = await Swarm.install(world);
  const agents: Agent[] = [];
  // Whether each wakes before a prompt is for its own tests, and for the full matrix.
  for (const client of CLIENTS) agents.push(await swarm.start(client, { timeoutMs: 3000 }));
  for (const [at, agent] of agents.entries()) await swarm.exchange(agent, agents[(at + 1) % agents.length]);
}, ALL_REAL);
