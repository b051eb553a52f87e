import { sleep } from "../../../src/util/wait.ts";
import { processesOf } from "../../../test/support/processes.ts";
import { percentile, type Row } from "../report.ts";
import type { Contender } from "./contender.ts";
import { type Outcome, standings } from "./standings.ts";
import { type Entry, untilIdle } from "./wakes.ts";

const ROUNDS = 50;
const WARM_UP_ROUNDS = 5;
const SETTLING_MS = 10_000;
const NATIVE = "a native program, with no runtime to start";

type Work = (() => Promise<unknown>) | string;

/** One send to a peer that no client stands behind, so that no wake competes for the cores. */
export async function sendCost(contenders: Contender[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const way of ["command", "MCP"] as const) {
    const works = contenders.map(({ title, sendBy: { [way]: send }, bystander }): [string, Work] => [
      title,
      typeof send === "string" ? send : () => send(bystander, "hello"),
    ]);
    rows.push(...standings({ what: `one send by ${way}`, reasons: { hcom: NATIVE } }, await medians(new Map(works))));
  }
  return rows;
}

/** The hook of a real Claude Code whose turn is held open. Each must then show that it does bring mail. */
export async function hookCost(entries: Entry[]): Promise<Row[]> {
  const works = new Map<string, Work>();
  const endings: (() => Promise<void>)[] = [];
  for (const { contender, agent } of entries) {
    const { title, site, toolHook } = contender;
    if (typeof toolHook === "string" || typeof agent === "string") {
      works.set(title, typeof toolHook === "string" ? toolHook : `${agent}`);
      continue;
    }
    const answer = Promise.withResolvers<string>();
    agent.model.script = () => answer.promise;
    await agent.pane.submit("Take your time");
    const { sessionId } = await agent.model.waitFor("Take your time");
    const { command, ...options } = toolHook({ id: sessionId!, pid: agent.pane.pid });
    works.set(title, () => site.run(command, options));
    endings.push(async () => {
      await contender.send(agent.name, "Mail in mid-turn");
      const shown = await site.run(command, options);
      if (!shown.includes("Mail in mid-turn")) throw new Error(`The hook of ${title} brought no mail: ${shown}`);
      answer.resolve("ok");
      await untilIdle(contender, agent);
    });
  }
  const outcomes = await medians(works);
  for (const end of endings) await end();
  return standings({ what: "tool hook, no mail", isTarget: true }, outcomes);
}

/** The processes that each tool keeps beside its idle agents. */
export async function memory(entries: Entry[]): Promise<Row[]> {
  await sleep(SETTLING_MS);
  const outcomes = new Map<string, Outcome>();
  const teams = Map.groupBy(entries, ({ contender }) => contender);
  for (const [{ title, site, owns }, team] of teams) {
    const totals = processesOf(site.world).filter(owns).flatMap(({ pid }) => {
      try {
        return Deno.readTextFileSync(`/proc/${pid}/smaps_rollup`);
      } catch {
        return []; // A poll that has just ended.
      }
    });
    if (totals.length === 0) throw new Error(`Cannot find any process of ${title}`);
    const [rss, pss] = ["Rss", "Pss"].map((field) =>
      totals.reduce((sum, text) => sum + Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(text)?.[1] ?? 0), 0) / 1024
    );
    const shown = `${rss!.toFixed(0)} RSS, ${pss!.toFixed(0)} PSS, ${totals.length} procs`;
    const isWhole = team.every(({ agent }) => typeof agent !== "string");
    outcomes.set(title, isWhole ? { score: pss!, shown } : "not all of its agents started");
  }
  return standings({ what: "five agents, MB", reasons: { hcom: "a native program, with no V8 heap" } }, outcomes);
}

async function medians(works: Map<string, Work>): Promise<Map<string, Outcome>> {
  const samples = new Map([...works.keys()].map((title) => [title, [] as number[]]));
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const [title, work] of works) {
      if (typeof work === "string") continue;
      const started = performance.now();
      await work();
      if (round >= 0) samples.get(title)!.push(performance.now() - started);
    }
  }
  return new Map([...works].map(([title, work]): [string, Outcome] => {
    if (typeof work === "string") return [title, work];
    const score = percentile(samples.get(title)!, 0.5);
    return [title, { score, shown: `${score.toFixed(1)} ms` }];
  }));
}
