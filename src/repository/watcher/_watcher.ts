import { type Worker, workersOf } from "../../coordination/workers.ts";
import { needsWatcher, wantsNotices } from "../../delivery/conflict_watch.ts";
import { removeFile, stampOf, writeDurably } from "../../platform/files.ts";
import type { WatchEvent } from "../../platform/watch.ts";
import { claimsIn } from "../../store/claims.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { answerRings, flagNameOf, markWatched, removeWatchFlags, takeRings } from "../../store/watch_flags.ts";
import { watcherReportFile } from "../../store/watchers.ts";
import { messageOf } from "../../util/errors.ts";
import { timeoutSignal } from "../../util/wait.ts";
import type { CheckRequest, Findings } from "../conflicts/findings.ts";
import { Agenda } from "./_agenda.ts";
import { concernsOf, contestedNames, type Situation } from "./_concerns.ts";
import { EditLog, type ToolRing } from "./_edits.ts";
import { reconcile } from "./_ledger.ts";
import type { WatcherReport } from "./report.ts";

/** Looks for conflicts. */
export type Check = (request: CheckRequest) => Promise<Findings>;

// Git can hang, as on a network folder that has gone, and the watcher must still be able to end with its agents.
const CHECK_TIMEOUT_MINUTES = 5;
const TOO_SLOW = `A check took over ${CHECK_TIMEOUT_MINUTES} minutes: see whether \`git status\` ends in each worktree`;
const UNSEEN = "not looked at yet";
const NOTHING: Findings = { worktrees: [], conflicts: [], baseFiles: [] };

/** The state of one broker's watcher, between its rounds. */
export class Watcher implements Disposable {
  readonly #store: Store;
  readonly #brokerId: number;
  readonly #check: Check;
  readonly #agenda = new Agenda();
  readonly #log = new EditLog();
  /** The sessions that are marked as watched, by the names of their flags. */
  readonly #marked = new Map<string, { peer: Peer; names: string }>();
  #workers: Worker[] = [];
  #commits?: number;
  #findings = NOTHING;
  #checkedWorktrees = new Set<string>();
  #baseStamps = new Map<string, string | undefined>();
  #problem?: string;
  #report?: string;
  /** What the notices were last brought in line with, apart from findings. It is unset while they are behind. */
  #announced?: string;

  constructor(store: Store, { brokerId, check }: { brokerId: number; check: Check }) {
    this.#store = store;
    this.#brokerId = brokerId;
    this.#check = check;
  }

  /**
   * Does whatever is due, which mostly is nothing, and gives whether a watcher is still needed. An agent's death shows
   * in no commit, so it is noticed only in a `slow` round.
   */
  async round(trigger: WatchEvent): Promise<boolean> {
    const store = this.#store,
      commits = store.othersCommits(),
      hasNews = trigger === "slow" || commits !== this.#commits;
    if (hasNews) this.#workers = workersOf(store, this.#brokerId);
    if (hasNews && !needsWatcher(store, this.#brokerId, this.#workers)) return false;
    this.#commits = commits;
    if (hasNews) this.#markNewcomers();

    const mayHaveRung = hasNews || trigger === "ring" ? this.#workers : [];
    const rings = mayHaveRung.flatMap((worker) => takeRings(store, worker.peer).map((ring) => ({ ...ring, worker })));
    const takenAt = now();
    for (const { kind, worker } of rings) if (kind === "edited") this.#agenda.noteToolHook(worker);
    try {
      const toolRings = rings.filter(({ kind }) => kind !== "look").map((ring) => ({ ...ring, takenAt }));
      await this.#checkWhatIsDue(trigger, { rung: rings.map(({ worker }) => worker), toolRings });
      if (hasNews || this.#announced === undefined) this.#announce();
    } finally {
      for (const { worker } of rings) answerRings(store, worker.peer);
    }
    return true;
  }

  /** Takes back the notices that nobody has read, since nothing will keep them true. */
  withdrawNotices(): void {
    reconcile(this.#store, this.#brokerId, []);
  }

  [Symbol.dispose](): void {
    for (const { peer } of this.#marked.values()) removeWatchFlags(this.#store, peer);
    removeFile(watcherReportFile(this.#store, this.#brokerId));
  }

  // A session is marked before its worktree is first read, so that it rings for whatever that reading misses.
  #markNewcomers(): void {
    const running = new Map(
      this.#workers.filter(({ isRunning }) => isRunning).map(({ peer }) => [flagNameOf(peer), peer]),
    );
    for (const [name, { peer }] of this.#marked) {
      if (running.has(name)) continue;
      removeWatchFlags(this.#store, peer);
      this.#marked.delete(name);
    }
    for (const [name, peer] of running) if (!this.#marked.has(name)) this.#mark(peer, []);
  }

  #mark(peer: Peer, contested: readonly string[]): void {
    const names = contested.join("\n");
    if (this.#marked.get(flagNameOf(peer))?.names === names) return;
    markWatched(this.#store, peer, contested);
    this.#marked.set(flagNameOf(peer), { peer, names });
  }

  async #checkWhatIsDue(
    trigger: WatchEvent,
    { rung, toolRings }: { rung: readonly Worker[]; toolRings: readonly ToolRing[] },
  ): Promise<void> {
    const worktrees = new Set(this.#workers.map(({ worktree }) => worktree));
    this.#agenda.keepOnly(worktrees);
    const changed = this.#agenda.due(this.#workers, rung);
    if (changed.size === 0 && !this.#hasBaseMoved(trigger) && this.#checkedWorktrees.isSubsetOf(worktrees)) return;
    const stamps = new Map(this.#findings.baseFiles.map((file) => [file, stampOf(file)]));

    const [checkedAt, start] = [toolRings[0]?.takenAt ?? now(), performance.now()];
    const signal = timeoutSignal(CHECK_TIMEOUT_MINUTES * 60_000);
    try {
      this.#findings = await this.#check({ worktrees: [...worktrees], changed, signal });
      this.#problem = undefined;
    } catch (error) {
      [this.#findings, this.#problem] = [NOTHING, signal.aborted ? TOO_SLOW : messageOf(error)];
    }
    this.#checkedWorktrees = worktrees;
    // These are the stamps from before the check, so that a move during it is not missed.
    this.#baseStamps = new Map(
      this.#findings.baseFiles.map((file) => [file, stamps.has(file) ? stamps.get(file) : UNSEEN]),
    );
    const edited = this.#findings.worktrees.filter(({ edited }) => edited.length > 0);
    for (const { path, edited: paths } of edited) this.#log.add(path, paths, checkedAt);
    this.#log.attribute(toolRings);
    const lively = new Set([...rung.map(({ worktree }) => worktree), ...edited.map(({ path }) => path)]);
    this.#agenda.record(changed, { lively, tookMs: performance.now() - start });
    this.#announced = undefined;
  }

  // Most of these files do not exist, and asking for those every second would be most of the watcher's work at rest.
  #hasBaseMoved(trigger: WatchEvent): boolean {
    return this.#baseStamps.entries()
      .some(([file, stamp]) => (stamp !== undefined || trigger === "slow") && stampOf(file) !== stamp);
  }

  #announce(): void {
    const store = this.#store, brokerId = this.#brokerId, workers = this.#workers;
    const claims = claimsIn(store, brokerId).filter(({ kind, state }) => kind === "path" && state === "held")
      .map((claim) => ({ ...claim, alias: peerById(store, claim.peerId).alias }));
    const listeners = workers.filter((worker) => wantsNotices(store, worker));
    const audience = JSON.stringify([
      claims,
      listeners.map(({ peer, worktree }) => [peer.id, flagNameOf(peer), worktree]),
    ]);
    if (audience === this.#announced) return;

    const situation: Situation = { workers, findings: this.#findings, log: this.#log, claims };
    for (const worker of workers.filter(({ isRunning }) => isRunning)) {
      this.#mark(worker.peer, listeners.includes(worker) ? contestedNames(situation, worker) : []);
    }
    this.#saveReport();
    reconcile(store, brokerId, concernsOf(situation, listeners));
    this.#announced = audience;
  }

  #saveReport(): void {
    const worktrees = this.#findings.worktrees.map(({ path, branch, skipped, problem }) => ({
      path,
      branch,
      skipped,
      problem,
    }));
    const report = JSON.stringify(
      { worktrees, conflicts: this.#findings.conflicts, problem: this.#problem } satisfies WatcherReport,
    );
    if (report === this.#report) return;
    writeDurably(watcherReportFile(this.#store, this.#brokerId), new TextEncoder().encode(report));
    this.#report = report;
  }
}
