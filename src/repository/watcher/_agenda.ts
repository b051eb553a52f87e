// Which worktrees to read again, and when. Their files are not watched, since that would use up a Linux machine's
// watches and wake the watcher for every build.
import type { Worker } from "../../coordination/workers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { backoffMs } from "../../util/backoff.ts";

const UNASKED_PAUSES = { firstMs: 2000, longestMs: 60_000 };
// This keeps the looks that nobody asked for below a twentieth of a core, however large the repository is.
const PAUSE_PER_MS_OF_WORK = 20;

/**
 * A worktree is read when one of its agents rings. Not every client has a hook after its tools, so until an agent has
 * rung from one, its worktree is also read while it is in a turn, ever more rarely until something changes.
 */
export class Agenda {
  readonly #looks = new Map<string, { at: number; quietLooks: number }>();
  readonly #hookedPeerIds = new Set<number>();
  #earliestUnasked = 0;

  /** Notes that a worker rings after its tool calls. */
  noteToolHook({ peer }: Worker): void {
    this.#hookedPeerIds.add(peer.id);
  }

  /** The worktrees to read now, given the workers that have rung. */
  due(workers: readonly Worker[], rung: readonly Worker[]): Set<string> {
    const time = performance.now();
    const isOverdue = ({ worktree, peer, isRunning }: Worker): boolean => {
      const last = this.#looks.get(worktree);
      if (!last) return true;
      return isRunning && isInTurn(peer.turn) && !this.#hookedPeerIds.has(peer.id) && time >= this.#earliestUnasked &&
        time >= last.at + backoffMs(last.quietLooks, UNASKED_PAUSES);
    };
    // An agent with no hooks rings only when it polls, so its worktree is read along with any other.
    const isMute = ({ peer, isRunning }: Worker): boolean => isRunning && peer.nativeId === null;
    const due = [...rung, ...workers.filter(isOverdue)];
    return new Set([...due, ...due.length > 0 ? workers.filter(isMute) : []].map(({ worktree }) => worktree));
  }

  /** Notes a check of some worktrees, of which the `lively` ones had rung or changed. */
  record(read: ReadonlySet<string>, { lively, tookMs }: { lively: ReadonlySet<string>; tookMs: number }): void {
    const at = performance.now();
    if (!read.isSubsetOf(lively)) this.#earliestUnasked = at + tookMs * PAUSE_PER_MS_OF_WORK;
    for (const worktree of read) {
      const quietLooks = lively.has(worktree) ? 0 : (this.#looks.get(worktree)?.quietLooks ?? -1) + 1;
      this.#looks.set(worktree, { at, quietLooks });
    }
  }

  /** Forgets the worktrees that are no longer watched. */
  keepOnly(worktrees: ReadonlySet<string>): void {
    for (const worktree of this.#looks.keys()) if (!worktrees.has(worktree)) this.#looks.delete(worktree);
  }
}
