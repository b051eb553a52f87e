import { todosToFollow } from "../../coordination/todos_following.ts";
import type { Context } from "../../identity/context.ts";
import { stampOf } from "../../platform/files.ts";
import { branchIn, headFileAbove } from "../../platform/git_head.ts";
import type { WatchEvent } from "../../platform/watch.ts";
import { peerById } from "../../store/peers.ts";
import { recordBranch, todosInStates } from "../../store/todos.ts";
import { checkLandings } from "../todo_landings.ts";

// A check that failed may have left no file to watch.
const RETRY_MS = 60_000;

/** The watcher's work on a broker's to-dos: it notices merges, and keeps track of the holders' branches. */
export class TodoWatch {
  #commits?: number;
  #followed = "";
  #checked = { followed: "", at: 0, stamps: new Map<string, string | undefined>() };

  constructor(readonly context: Context, readonly brokerId: number) {}

  /** Does whatever is due, which mostly is nothing. */
  async round(trigger: WatchEvent): Promise<void> {
    const { context, brokerId } = this, { store } = context, commits = store.othersCommits();
    if (trigger !== "tick" || commits !== this.#commits) {
      this.#recordBranches();
      this.#followed = todosToFollow(store, brokerId).map(({ messageRow, since }) => `${messageRow} ${since}`).join();
      this.#commits = commits;
    }
    if (this.#followed === "" || !this.#isDue()) return;
    // These are the stamps from before the check, so that a move during it is not missed.
    const before = new Map(this.#checked.stamps.keys().map((file) => [file, stampOf(file)]));
    const files = await checkLandings(context, brokerId);
    const stamps = new Map(files.map((file) => [file, before.has(file) ? before.get(file) : "not looked at yet"]));
    this.#checked = { followed: this.#followed, at: Date.now(), stamps };
  }

  #isDue(): boolean {
    const { followed, at, stamps } = this.#checked;
    if (followed !== this.#followed) return true;
    return stamps.size === 0
      ? Date.now() - at > RETRY_MS
      : stamps.entries().some(([file, was]) => stampOf(file) !== was);
  }

  #recordBranches(): void {
    const { store } = this.context;
    for (const peerId of new Set(todosInStates(store, ["held"], this.brokerId).map(({ assigneeId }) => assigneeId!))) {
      const { worktree } = peerById(store, peerId), headFile = worktree && headFileAbove(worktree);
      if (headFile) recordBranch(store, peerId, () => branchIn(headFile));
    }
  }
}
