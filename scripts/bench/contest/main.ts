// Gives each tool the same work, in turn, and prints the rows as JSON. It must run in a network namespace.
import { messageOf } from "../../../src/util/errors.ts";
import { World } from "../../../test/support/world.ts";
import type { Row } from "../report.ts";
import { c2c } from "./c2c.ts";
import type { Contender } from "./contender.ts";
import { hookCost, memory, sendCost } from "./costs.ts";
import { hcom } from "./hcom.ts";
import { PEER_VERSIONS } from "./packages.ts";
import { repowire } from "./repowire.ts";
import { type Client, CLIENTS, Site } from "./site.ts";
import { type Entry, startAgent, wakeLatency } from "./wakes.ts";

const withPeers = Deno.args.includes("--peers");
await using worlds = new AsyncDisposableStack();
// The clients are tmux's children, and would outlive an interrupted run.
Deno.addSignalListener("SIGINT", () => worlds.disposeAsync().finally(() => Deno.exit(130)));

const contenders: Contender[] = [];
for (const setUp of withPeers ? [c2c, hcom, repowire] : [c2c]) {
  const world = worlds.use(new World());
  contenders.push(await setUp(new Site(world, await world.repo())));
}

async function enter(client: Client): Promise<Entry[]> {
  return await Promise.all(contenders.map(async (contender) => {
    const agent = await startAgent(contender, client).catch((error) => {
      console.error(`${contender.title} with ${CLIENTS[client]}: ${messageOf(error)}`);
      return messageOf(error).split("\n")[0]!;
    });
    return { contender, client, agent };
  }));
}

const rows: Row[] = withPeers ? [{ what: "peers", measured: PEER_VERSIONS }, ...await sendCost(contenders)] : [];
const entries = await enter("claude");
if (withPeers) rows.push(...await hookCost(entries));
entries.push(...await enter("codex"), ...await enter("opencode"));
rows.push(...await wakeLatency(entries));
if (withPeers) rows.push(...await memory([...entries, ...await enter("claude"), ...await enter("claude")]));
console.log(JSON.stringify(rows));
