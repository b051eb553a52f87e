import { messageOf } from "../../../src/util/errors.ts";
import { sleep } from "../../../src/util/wait.ts";
import { until } from "../../../test/support/world.ts";
import { percentile, type Row } from "../report.ts";
import type { Agent, Contender, Send } from "./contender.ts";
import { type Client, CLIENTS, COUNTED_CLIENTS, type CountedClient } from "./site.ts";
import { type Outcome, standings } from "./standings.ts";

const WAKES = 15;
const WARM_UP_WAKES = 1;
/** For the last turn's hooks to end. With three clients, each agent has then been idle for over 3 s. */
export const REST_MS = 1000;
/** What each agent is told first. */
export const FIRST_PROMPT = "Good morning";
// So that a tool that polls is met at every phase of its timer.
const JITTER_MS = 250;
const TIMEOUT_MS = 20_000;
const HCOM_STARTS_SOONER = "its send is native, and c2c's starts Deno";
const BY_COMMAND_TIMES_HCOM = 1.3;

/** One tool's agent on one client, or why it has none. */
export interface Entry {
  contender: Contender;
  client: Client;
  agent: Agent | string;
}

/** An entry, and how its mail is sent. */
interface Trial extends Entry {
  send: Send;
  samples: number[];
  failure?: string;
}

/** Starts a client and gives it one prompt, since not every tool knows a session before that. */
export async function startAgent(contender: Contender, client: CountedClient): Promise<Agent> {
  const known = new Set((await contender.roster()).map(({ name }) => name));
  const { pane, model } = await contender.site.open(client, contender.commandFor(client));
  await sleep(REST_MS);
  await pane.submit(FIRST_PROMPT);
  await model.waitFor(FIRST_PROMPT);
  await sleep(REST_MS);
  const joined = await until(
    `its ${COUNTED_CLIENTS[client]} to be listed as idle`,
    async () => (await contender.roster()).find(({ name, isIdle }) => isIdle && !known.has(name)),
    TIMEOUT_MS,
  );
  return { name: joined!.name, pane, model };
}

/** Waits until the tool itself says that an agent's turn is over. */
export async function untilIdle(contender: Contender, agent: Agent): Promise<void> {
  const isIdle = async (): Promise<boolean> =>
    (await contender.roster()).some(({ name, isIdle }) => isIdle && name === agent.name);
  await until("the agent to be listed as idle", isIdle, TIMEOUT_MS);
}

/**
 * From the start of a send until a request that holds its text reaches the model. The first entry's tool is also
 * timed through its MCP server, which shows how much of a wake is the start of the sending command.
 */
export async function wakeLatency(entries: Entry[]): Promise<Row[]> {
  const own = entries[0]!.contender;
  const trials = entries.map((entry): Trial => ({ ...entry, send: entry.contender.send, samples: [] }));
  const byMcp = entries.filter(({ contender }) => contender === own)
    .map((entry): Trial => ({ ...entry, send: own.sendBy.MCP as Send, samples: [] }));
  for (let round = -WARM_UP_WAKES; round < WAKES; round++) {
    for (const trial of [...trials, ...byMcp]) await runTrial(trial, round);
  }
  return byMcp.flatMap((extra) => {
    const what = `send to model, ${CLIENTS[extra.client]}`;
    const rivals = trials.filter(({ client }) => client === extra.client);
    const outcomes = new Map(rivals.map((trial) => [trial.contender.title, outcomeOf(trial)]));
    const [byCommand, ...peers] = standings({ what, reasons: { hcom: HCOM_STARTS_SOONER } }, outcomes);
    const [byTool] = standings({ what }, new Map([[`${own.title} by MCP`, outcomeOf(extra)]]));
    const hcom = outcomes.get("hcom");
    if (typeof hcom !== "object") return [byTool!, byCommand!, ...peers];
    const timesHcom = (outcome?: Outcome): number => typeof outcome === "object" ? outcome.score / hcom.score : NaN;
    return [
      { ...byTool!, target: "ahead of hcom", met: timesHcom(outcomeOf(extra)) < 1 },
      {
        ...byCommand!,
        target: `within ${BY_COMMAND_TIMES_HCOM} x hcom`,
        met: timesHcom(outcomes.get(own.title)) <= BY_COMMAND_TIMES_HCOM,
      },
      ...peers,
    ];
  });
}

async function runTrial(trial: Trial, round: number): Promise<void> {
  const { contender, client, agent } = trial;
  if (typeof agent === "string" || trial.failure) return;
  try {
    const ms = await timeWake(trial, agent);
    if (round >= 0) trial.samples.push(ms);
  } catch (error) {
    const known = contender.obstacles?.[client];
    trial.failure = known ?? `wake ${round + WARM_UP_WAKES + 1} failed: ${messageOf(error)}`;
    if (!known) console.error(`${contender.title} left this on the screen:\n${await agent.pane.capture()}`);
  }
}

function outcomeOf({ agent, failure, samples }: Trial): Outcome {
  if (typeof agent === "string") return agent;
  if (failure) return failure;
  const [median, worst] = [0.5, 1].map((share) => percentile(samples, share));
  return { score: median!, shown: `${median} ms, worst ${worst}` };
}

async function timeWake({ contender, send }: Trial, agent: Agent): Promise<number> {
  const body = `Review ${crypto.randomUUID().slice(0, 8)} is ready`;
  await sleep(REST_MS + Math.random() * JITTER_MS);
  const started = Date.now();
  await send(agent.name, body);
  const request = await until(
    "the message to reach the model",
    () => agent.model.requests.find(({ at, full }) => at >= started && full.includes(body)),
    TIMEOUT_MS,
  );
  await untilIdle(contender, agent);
  return request!.at - started;
}
