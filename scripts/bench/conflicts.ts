// `C2C_BENCH_SIZES=3x500,5x2000` chooses other numbers of worktrees and files, which have no targets.
import { join } from "node:path";
import { watcherReport } from "../../src/repository/watcher/report.ts";
import { unread } from "../../src/store/inbox.ts";
import { type Peer, peerBySession } from "../../src/store/peers.ts";
import { now, type Store } from "../../src/store/store.ts";
import { unansweredSince, watchStateOf } from "../../src/store/watch_flags.ts";
import { sleep, waitUntil } from "../../src/util/wait.ts";
import { killAll, processesOf } from "../../test/support/processes.ts";
import { editFile, fileAt, makeRepository, type Size } from "./big_repository.ts";
import { Bus, type Job } from "./bus.ts";
import { percentile, type Row } from "./report.ts";
import { childrenCpuSeconds, cpuSeconds, megabytes } from "./usage.ts";

const TARGETS_MS: Record<string, number> = { "5x10000": 1000, "20x100000": 5000 };
const CONFLICTS = 10;
const HOOK_ROUNDS = 30;
const HOOK_LIMIT = 0.15;
const CHANGED_BY_EACH = 5;
const WORKING_SECONDS = 60;
// V8 collects garbage a few times in the minute after any work, and then no more.
const SETTLING_SECONDS = 60;
const IDLE_SECONDS = 30;
const IDLE_LIMIT_PERCENT = 0.1;
const GIVE_UP_MS = 600_000;

/** A Claude Code session in a worktree, of which only the hooks run. */
class Agent {
  readonly #pid: number;

  constructor(readonly bus: Bus, readonly store: Store, readonly sessionId: string, readonly worktree: string) {
    this.#pid = bus.start({ command: ["sleep", "86400"] }).pid;
  }

  get peer(): Peer {
    return peerBySession(this.store, this.sessionId)!;
  }

  /** Runs one of its hooks, and gives the milliseconds that it took. */
  fire(event: string, payload: object = {}): Promise<number> {
    const { command, env }: Job = this.bus.hook(this.sessionId, event), cwd = this.worktree;
    const stdin = JSON.stringify({ session_id: this.sessionId, cwd, hook_event_name: event, ...payload });
    return this.bus.time({ command, env: { ...env, CLAUDE_PID: `${this.#pid}` }, cwd, stdin });
  }

  /** Runs the hook that follows an edit of a file. */
  reportEdit(index: number): Promise<number> {
    const file_path = join(this.worktree, fileAt(index));
    const tool_input = { file_path, old_string: "old line\n".repeat(40), new_string: "new line\n".repeat(40) };
    const tool_response = `The file ${file_path} has been updated successfully.`;
    return this.fire("PostToolBatch", { tool_calls: [{ tool_name: "Edit", tool_input, tool_response }] });
  }

  /** Edits a file, runs the hook, and waits until the watcher has looked. */
  async edit(index: number): Promise<void> {
    editFile(this.worktree, index, `"${this.sessionId}"`);
    await this.reportEdit(index);
    await this.answered();
  }

  answered(): Promise<void> {
    return waitFor("the watcher's answer", () => unansweredSince(this.store, this.peer) === undefined);
  }
}

/** The conflict watcher, in repositories of each size. It needs Linux. */
export async function conflicts(c2c: string): Promise<Row[]> {
  if (Deno.build.os !== "linux") return [{ what: "the conflict watcher", measured: "only on Linux" }];
  const rows: Row[] = [];
  for (const name of Deno.env.get("C2C_BENCH_SIZES")?.split(",") ?? Object.keys(TARGETS_MS)) {
    const measured = await measure(c2c, sizeOf(name), TARGETS_MS[name]);
    rows.push(...measured.map((row) => ({ ...row, what: `${name}: ${row.what}` })));
  }
  return rows;
}

function sizeOf(name: string): Size {
  const [worktrees = 0, files = 0] = name.split("x").map(Number);
  if (worktrees >= 2 && files > CONFLICTS + worktrees * CHANGED_BY_EACH) return { worktrees, files };
  throw new Error(`Cannot use the size "${name}": give 2 or more worktrees and enough files for them, as in 3x500`);
}

async function measure(c2c: string, size: Size, targetMs: number | undefined): Promise<Row[]> {
  await using bus = await Bus.open(c2c);
  await using cleanup = new AsyncDisposableStack();
  // The watcher is nobody's child, and would write into the home as that is removed.
  cleanup.defer(() => waitFor("the watcher's end", () => killAll(processesOf(bus))));
  using store = bus.store();
  const agents = (await makeRepository(bus, size)).map((path, index) => new Agent(bus, store, `agent-${index}`, path));
  const [first, ...others] = agents as [Agent, ...Agent[]];

  const rows: Row[] = [{ what: "first check", measured: `${Math.round(await firstCheck(agents))} ms` }];
  rows.push(await hookRow(first, { what: "hook, no others' changes", state: "watched" }));
  let file = CONFLICTS;
  for (const agent of others) for (let count = 0; count < CHANGED_BY_EACH; count++) await agent.edit(++file);
  rows.push(await hookRow(first, { what: "hook, others changed files", state: "contested" }));

  const times: number[] = [];
  for (let index = 0; index < CONFLICTS; index++) {
    await others[index % others.length]!.edit(index);
    times.push(await timeUntilNotice(first, index));
  }
  const median = percentile(times, 0.5), worst = Math.max(...times);
  rows.push({
    what: "edit until its notice",
    measured: `${Math.round(median)} ms, worst ${Math.round(worst)} ms`,
    ...targetMs && { target: `at most ${targetMs} ms`, met: worst <= targetMs },
  });
  return [...rows, ...await restRows(agents)];
}

/** From the prompt that starts the watcher until its report covers every worktree. */
async function firstCheck(agents: readonly Agent[]): Promise<number> {
  const [first] = agents as [Agent], { bus, store } = first;
  const setNotices = (value: string): Promise<number> =>
    bus.time({ command: [bus.c2c, "config", "set", "conflictNotices", value, "--global"] });
  await setNotices("false");
  for (const agent of agents) for (const event of ["SessionStart", "UserPromptSubmit"]) await agent.fire(event);
  await setNotices("true");
  const started = performance.now(), { brokerId } = first.peer;
  await first.fire("UserPromptSubmit");
  await waitFor("the first report", () => {
    const report = watcherReport(store, brokerId);
    if (report?.problem) throw new Error(report.problem);
    return report?.worktrees.length === agents.length;
  });
  return performance.now() - started;
}

/** The hook after an edit of a file that nobody else has changed, in turn with a bare Deno. */
async function hookRow(agent: Agent, { what, state }: { what: string; state: string }): Promise<Row> {
  const { bus, store } = agent, empty = join(bus.home, "empty.js");
  Deno.writeTextFileSync(empty, "");
  await waitFor(`the session to be ${state}`, () => watchStateOf(store, agent.peer) === state);
  const bare: number[] = [], hook: number[] = [];
  while (hook.length < HOOK_ROUNDS) {
    await agent.answered(); // The check that the last hook rang for would compete for the cores.
    bare.push(await bus.time({ command: [Deno.execPath(), "run", empty] }));
    hook.push(await agent.reportEdit(CONFLICTS));
  }
  await agent.answered();
  const median = percentile(hook, 0.5), ratio = median / percentile(bare, 0.5);
  const measured = `${median.toFixed(1)} ms, ${ratio.toFixed(2)} x bare`;
  return { what, measured, target: `at most ${HOOK_LIMIT} x`, met: ratio <= HOOK_LIMIT };
}

async function timeUntilNotice(agent: Agent, index: number): Promise<number> {
  const { store, peer } = agent, since = now(), started = performance.now();
  const isStored = (): boolean => unread(store, peer.id).some(({ intent, ts }) => intent === "conflict" && ts >= since);
  const [, elapsed] = await Promise.all([
    agent.edit(index),
    waitFor("the notice", isStored).then(() => performance.now() - started),
  ]);
  return elapsed;
}

/** What the watcher and its gits use while no file changes: first in the agents' turns, then between them. */
async function restRows(agents: readonly Agent[]): Promise<Row[]> {
  const { pid } = processesOf(agents[0]!.bus).find(({ command }) => command.includes("watch-conflicts"))!;
  const percentOver = async (seconds: number): Promise<number> => {
    const before = cpuSeconds(pid) + childrenCpuSeconds(pid);
    await sleep(seconds * 1000);
    return (cpuSeconds(pid) + childrenCpuSeconds(pid) - before) / seconds * 100;
  };
  const working = await percentOver(WORKING_SECONDS);
  for (const agent of agents) {
    while (agent.peer.turn.state !== "idle") await agent.fire("Stop"); // One that hands over a notice ends no turn.
    await agent.answered();
  }
  const settling = await percentOver(SETTLING_SECONDS), idle = await percentOver(IDLE_SECONDS);
  return [
    { what: "CPU, agents in long turns", measured: `${working.toFixed(3)}%` },
    { what: "CPU, the first idle minute", measured: `${settling.toFixed(3)}%` },
    {
      what: "CPU, agents idle",
      measured: `${idle.toFixed(3)}%`,
      target: `under ${IDLE_LIMIT_PERCENT}%`,
      met: idle < IDLE_LIMIT_PERCENT,
    },
    {
      what: "memory",
      measured: `${megabytes(pid, "Rss").toFixed(0)} MB RSS, ${megabytes(pid, "Pss").toFixed(0)} MB PSS`,
    },
  ];
}

async function waitFor(what: string, isDone: () => boolean): Promise<void> {
  if (!await waitUntil(isDone, { timeoutMs: GIVE_UP_MS, everyMs: 5 })) throw new Error(`Gave up waiting for ${what}`);
}
