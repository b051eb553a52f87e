// The process that does a team's git work outside its members' sandboxes: it merges finished to-dos where the plan says
// so, puts unfinished work aside, and keeps the worktrees on the base branch between tasks.
import {
  holdsTodo,
  offerTodos,
  reportMerge,
  todosAwaitingMerge,
  type TodoSummary,
} from "../coordination/todos_merging.ts";
import type { Context } from "../identity/context.ts";
import { exists, openPrivate, removeFile, stampOf } from "../platform/files.ts";
import { tipOf } from "../repository/work/checkouts.ts";
import { checkLandings } from "../repository/todo_landings.ts";
import { describeMerge, mergeWork } from "../repository/work/merge.ts";
import { setAside } from "../repository/work/update.ts";
import { notify } from "../store/notices.ts";
import { aliasOwner, humanPeer } from "../store/peers.ts";
import { StoreError } from "../store/store_errors.ts";
import { markLeftovers, takeKeeperLock, teamMembers } from "../store/team.ts";
import { isInTurn } from "../store/turn_states.ts";
import type { ScrubbedClient } from "../supervisor/environment.ts";
import type { Instance } from "../supervisor/instance.ts";
import { findInstance } from "../supervisor/places.ts";
import { backoffMs } from "../util/backoff.ts";
import { messageOf, UserError } from "../util/errors.ts";
import { sameAlias } from "../util/names.ts";
import { sleep } from "../util/wait.ts";
import { mergeCheck } from "./commands.ts";
import { commitMessage } from "./commit_message.ts";
import { catchUpMembers, isRunning, worktreeOf } from "./places.ts";
import { type Plan, readRecord, teamFolder } from "./record.ts";

type FinishedTodo = TodoSummary & { alias: string };

const LOOK_EVERY_MS = 500;
const RETRY = { firstMs: 2000, longestMs: 300_000 };

/** Asks a team's keeper to end, and to give up any check that is running. */
export function dismissKeeper(context: Context): void {
  openPrivate(dismissalFile(context)).close();
}

/** Keeps a team until none of it runs, or `isOver`. A second keeper leaves at once. */
export async function runKeeper(
  context: Context<ScrubbedClient>,
  { log, isOver }: { log(line: string): void; isOver(): boolean },
): Promise<void> {
  const brokerId = context.broker.id;
  using lock = await takeKeeperLock(context.store, brokerId);
  if (!lock) return log("This team has a keeper already");
  removeFile(dismissalFile(context));
  const dismissal = new AbortController(), { signal } = dismissal;
  const timer = setInterval(() => exists(dismissalFile(context)) && dismissal.abort(), LOOK_EVERY_MS);
  const keeper = new Keeper(context.fork({ signal }), { brokerId, log });
  let runningMember: Instance | undefined;
  try {
    for (; !signal.aborted && !isOver(); await sleep(LOOK_EVERY_MS, signal)) {
      const { plan } = readRecord(context);
      if (!plan) return;
      try {
        await keeper.round(plan);
      } catch (error) {
        if (!signal.aborted && !(error instanceof StoreError)) throw error;
      }
      // Finding an instance runs git, so one that is known to run stands for them all.
      if (runningMember?.isRunning) continue;
      runningMember = plan.members.map(({ alias }) => findInstance(context, alias)).find((found) => found?.isRunning)
        ?.instance;
      if (!runningMember) return;
    }
  } finally {
    clearInterval(timer);
  }
}

class Keeper {
  readonly #context: Context<ScrubbedClient>;
  readonly #brokerId: number;
  readonly #log: (line: string) => void;
  /** The merges that something of the person's is in the way of, by to-do. */
  readonly #blocked = new Map<string, { attempts: number; retryAt: number }>();
  /** How the base branch and each member stood when that member was last brought up to date. */
  readonly #lastSeen = new Map<string, string>();

  constructor(context: Context<ScrubbedClient>, { brokerId, log }: { brokerId: number; log(line: string): void }) {
    this.#context = context;
    this.#brokerId = brokerId;
    this.#log = log;
  }

  async round(plan: Plan): Promise<void> {
    const { store } = this.#context;
    for (const { alias } of teamMembers(store, this.#brokerId).filter(({ hasLeftovers }) => hasLeftovers)) {
      await this.#setAside(alias, plan);
    }
    for (const todo of todosAwaitingMerge(store, this.#brokerId)) {
      if ((this.#blocked.get(todo.messageId)?.retryAt ?? 0) <= performance.now()) await this.#merge(todo, plan);
    }
    await this.#followBase(plan);
  }

  async #merge(todo: FinishedTodo, plan: Plan): Promise<void> {
    const context = this.#context, { store } = context;
    // Any sandbox can write the store, so only the approved plan says whose work may be merged.
    const member = plan.merge === "auto" ? plan.members.find(({ alias }) => sameAlias(alias, todo.alias)) : undefined;
    const worktree = member && worktreeOf(context, member.alias);
    if (!worktree) return this.#postpone(todo, "The approved plan does not merge that member's work");
    const folder = aliasOwner(store, this.#brokerId, member.alias)?.worktree ?? worktree.path;
    if (folder !== worktree.path) {
      return this.#postpone(todo, `It was done in ${folder}, and not in that member's worktree`);
    }
    this.#log(`Merging the work of ${member.alias}: ${todo.title}`);
    try {
      const message = commitMessage(member.alias, [todo]);
      const outcome = await mergeWork(worktree, { into: plan.base, message, check: mergeCheck(context, plan) });
      const words = outcome.state === "nothing" ? "It changed no file." : describeMerge(outcome);
      if (outcome.state === "blocked") return this.#postpone(todo, words);
      this.#log(words);
      this.#blocked.delete(todo.messageId);
      if (outcome.state !== "merged" && outcome.state !== "nothing") {
        return reportMerge(store, todo, { type: "failed", reason: words });
      }
      // Whoever is given a dependent to-do must find this work in its worktree.
      const free = plan.members.filter((each) => each === member || !this.#holdsTodo(each.alias));
      await catchUpMembers(context, { members: free, base: plan.base, onProblem: this.#log });
      reportMerge(store, todo, { type: "merged", summary: words });
    } catch (error) {
      if (error instanceof StoreError || context.signal?.aborted) throw error;
      this.#postpone(todo, messageOf(error));
    }
  }

  /** The member can do nothing about such an obstacle, so the person is told, once, and the merge is tried again. */
  #postpone(todo: FinishedTodo, reason: string): void {
    const { store } = this.#context, attempts = this.#blocked.get(todo.messageId)?.attempts ?? 0;
    this.#blocked.set(todo.messageId, {
      attempts: attempts + 1,
      retryAt: performance.now() + backoffMs(attempts, RETRY),
    });
    this.#log(reason);
    if (attempts > 0) return;
    const body = `The work of ${todo.alias} on "${todo.title}" waits to be merged. ${reason}. c2c tries again by ` +
      `itself, or at once with: c2c team merge ${todo.alias}`;
    notify(store, humanPeer(store).id, { body });
  }

  /** Keeps half-done work from being merged with the member's next to-do. */
  async #setAside(alias: string, plan: Plan): Promise<void> {
    const context = this.#context, { store } = context, peer = aliasOwner(store, this.#brokerId, alias);
    const member = plan.members.find((each) => sameAlias(each.alias, alias));
    // One that took another to-do while there was no keeper has that work in its worktree too.
    const worktree = member && !this.#holdsTodo(alias) ? worktreeOf(context, member.alias) : undefined;
    // One that is still at work has yet to hear that it should stop.
    if (peer && isInTurn(peer.turn) && !peer.turn.failure && isRunning(context, alias)) return;
    try {
      const target = worktree && await tipOf(worktree.commonFolder, plan.base);
      const message = `Unfinished work of ${alias}`;
      const left = target && await setAside(worktree, { target, stem: member!.branch ?? worktree.branch, message });
      if (left) this.#log(`The unfinished work of ${alias} stays on ${left}, and it goes on at ${worktree.branch}`);
      await catchUpMembers(context, { members: member ? [member] : [], base: plan.base, onProblem: this.#log });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const body = `The unfinished work of ${alias} is still in its worktree, and would be merged with its next ` +
        `to-do. ${error.message}`;
      notify(store, humanPeer(store).id, { body });
    }
    store.write(() => markLeftovers(store, { brokerId: this.#brokerId, alias }, false));
    offerTodos(store, this.#brokerId);
  }

  /** Runs git only for a member that is at rest, and only once the base branch has moved or the member has worked. */
  async #followBase({ members, base }: Plan): Promise<void> {
    const context = this.#context, { store } = context;
    const due = members.filter(({ alias }) => {
      const worktree = worktreeOf(context, alias), peer = aliasOwner(store, this.#brokerId, alias);
      if (!worktree || peer?.turn.state !== "idle" || this.#holdsTodo(alias)) return false;
      const refs = [`refs/heads/${base}`, "packed-refs", "reftable/tables.list"];
      const state = [peer.turn.since, ...refs.map((file) => stampOf(`${worktree.commonFolder}/${file}`))].join();
      return state !== this.#lastSeen.get(alias) && this.#lastSeen.set(alias, state);
    });
    if (due.length === 0) return;
    await catchUpMembers(context, { members: due, base, onProblem: this.#log });
    await checkLandings(context, this.#brokerId);
  }

  #holdsTodo(alias: string): boolean {
    return holdsTodo(this.#context.store, { brokerId: this.#brokerId, alias });
  }
}

function dismissalFile(context: Context): string {
  return `${teamFolder(context)}/keeper.leave`;
}
