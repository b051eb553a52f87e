// A session's side of the conflict watcher: starting it, ringing it, and waiting for its answer.
import { type Worker, workersOf } from "../coordination/workers.ts";
import type { Context } from "../identity/context.ts";
import { detachedCommand } from "../platform/children.ts";
import { isInAgentSandbox } from "../platform/env.ts";
import { selfCommand } from "../platform/self.ts";
import { clonesIn } from "../store/clones.ts";
import type { Peer } from "../store/peers.ts";
import { settingsFor } from "../store/settings.ts";
import type { Store } from "../store/store.ts";
import { isMergeAwaited, recordBranch } from "../store/todos.ts";
import { type RingKind, ringWatcher, unansweredSince, watchStateOf } from "../store/watch_flags.ts";
import { hasWatcher } from "../store/watchers.ts";
import { waitUntil } from "../util/wait.ts";
import { isReceiverDismissed } from "./receiver/dismissal.ts";
import type { TurnEvent } from "./turn/events.ts";

const POLL_WAIT_MS = 2000;

/** Whether a worker is to be told what the watcher finds. */
export function wantsNotices(store: Store, { peer, isRunning }: Worker): boolean {
  return isRunning && settingsFor(store, peer.id).conflictNotices && !isReceiverDismissed(store, peer);
}

/** Whether some worker could collide with another or, from a linked worktree, with the base branch, or a to-do awaits a merge. */
export function needsWatcher(store: Store, brokerId: number, workers: readonly Worker[]): boolean {
  const clones = clonesIn(store, brokerId);
  const isLinked = ({ worktree }: Worker): boolean =>
    clones.length > 0 && clones.every(({ path }) => path !== worktree);
  if ((workers.length > 1 || workers.some(isLinked)) && workers.some((worker) => wantsNotices(store, worker))) {
    return true;
  }
  return isMergeAwaited(store, brokerId) &&
    workers.some(({ peer, isRunning }) => isRunning && !isReceiverDismissed(store, peer));
}

/** Starts the watcher of a session's repository, if one is needed and none runs. Gives whether one was running. */
export function keepWatching(context: Context, peer: Peer): boolean {
  if (!context.headFile || !["repo", "island"].includes(peer.brokerKind)) return false;
  const { store } = context, { brokerId } = peer;
  try {
    if (hasWatcher(store, brokerId)) return true;
    recordBranch(store, peer.id, () => context.branch); // A watcher does this for every holder of a to-do.
    startWatcherIfNeeded(store, { id: brokerId, root: peer.brokerRoot });
  } catch {
    // The caller has work of its own, and the next one tries again.
  }
  return false;
}

/** Starts a broker's watcher if one is needed. The caller has seen that none runs. */
export function startWatcherIfNeeded(store: Store, { id, root }: { id: number; root: string }): void {
  // A watcher that began inside an agent's sandbox would end with it, or be kept from its scratch folder.
  if (!isInAgentSandbox() && needsWatcher(store, id, workersOf(store, id))) startWatcher(root);
}

/** Starts a broker's watcher, which outlives the caller. A second one leaves at once. */
export function startWatcher(brokerRoot: string): void {
  const command = [...selfCommand(), "watch-conflicts", "--broker-root", brokerRoot];
  // It serves the whole repository, so it must be nobody's child: stopping a session ends all that is below that.
  detachedCommand(["/bin/sh", "-c", '"$@" &', "c2c", ...command], { cwd: "/", stdin: "null" }).spawn().unref();
}

/**
 * Rings a running watcher, and waits up to `waitMs` until it has stored its notices. A watcher that is already that far
 * behind is not waited for.
 */
async function askWatcher(
  store: Store,
  peer: Peer,
  { kind, waitMs = 0 }: { kind: RingKind; waitMs?: number },
): Promise<void> {
  try {
    ringWatcher(store, peer, kind);
    const since = waitMs > 0 ? unansweredSince(store, peer) : undefined;
    if (since === undefined || Date.now() - since > waitMs) return;
    const isOver = (): boolean => unansweredSince(store, peer) === undefined || !hasWatcher(store, peer.brokerId);
    await waitUntil(isOver, { timeoutMs: waitMs, everyMs: 5 });
  } catch {
    // Mail must go out even where the disk is full. The watcher also looks by itself while a turn runs.
  }
}

/**
 * Tells a running watcher of a step in a session's turn. It waits for the answer where there may be news for the model
 * that would otherwise come too late: at the end of a turn, and after tools while some file is contested.
 */
export async function reportToWatcher(
  store: Store,
  peer: Peer,
  { step, waitMs }: { step: TurnEvent["type"]; waitMs: number },
): Promise<void> {
  if (step === "start" || step === "prompt") return await askWatcher(store, peer, { kind: "look" });
  if (!["tool", "stop", "abort", "fail"].includes(step)) return;
  const state = watchStateOf(store, peer);
  const waits = step === "stop" ? state !== undefined : step === "tool" && state === "contested";
  await askWatcher(store, peer, { kind: step === "tool" ? "edited" : "stopped", waitMs: waits ? waitMs : 0 });
}

/** Has the watcher, if there is one, read the worktree of a session that polls for its mail. */
export async function refreshBeforePoll(store: Store, peer: Peer | undefined): Promise<void> {
  if (peer?.nativeId !== null || !watchStateOf(store, peer) || !hasWatcher(store, peer.brokerId)) return;
  await askWatcher(store, peer, { kind: "look", waitMs: POLL_WAIT_MS });
}
