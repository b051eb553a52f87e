import { retire } from "../../identity/liveness.ts";
import { pidExists } from "../../platform/processes.ts";
import { revokePermissions } from "../../platform/sandbox.ts";
import {
  type HandoffState,
  hasLostPredecessor,
  type ParentOptions,
  Successor,
  watchForUpgrade,
} from "../../platform/upgrade.ts";
import { takeLock } from "../../store/locks.ts";
import { type Peer, peerById, updatePeer } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { StoreError } from "../../store/store_errors.ts";
import { sleep } from "../../util/wait.ts";
import type { Waker, WakeResult } from "../client.ts";
import { POINTER } from "../envelope.ts";
import { firstDue, spendWake } from "../policy/due.ts";
import { isReceiverDismissed } from "./dismissal.ts";
import { watchAsReceiver } from "./inbox_watch.ts";
import { retryWhileUnavailable } from "./outage.ts";

const SECONDS_BEFORE_A_WAKE_IS_REPEATED = 60;
// The receiver of a session's previous process needs up to a tick to notice that it is left over.
const TAKEOVER_ATTEMPTS = 30;
const TAKEOVER_PAUSE_MS = 100;

/** How a receiver wakes its session, and how it is started again after an upgrade. */
export interface ReceiverOptions {
  waker: Waker;
  /** By default, as this process was. */
  again?: Pick<HandoffState, "input"> & ParentOptions & { args: readonly string[] };
}

/** Wakes one session for its mail until the session ends, and gives an exit code. A second receiver leaves at once. */
export async function runReceiver(store: Store, started: Peer, options: ReceiverOptions): Promise<number> {
  const { waker, again = { args: Deno.args, outlivesParent: true } } = options;
  const isReplaced = watchForUpgrade(), successor = new Successor(again.args, again);
  if (!waker.needs?.programs) revokePermissions("programs");
  if (!waker.needs?.network) revokePermissions("network");
  // After an upgrade its parent is its predecessor, whose end says nothing of the agent.
  const parent = again.detached || Deno.ppid === started.pid ? undefined : Deno.ppid;
  const isOrphan = (): boolean =>
    parent !== undefined && Deno.ppid !== parent && started.pid !== null && pidExists(started.pid);
  try {
    const become = (): Promise<Deno.FsFile | undefined> => becomeReceiver(store, started, waker.route);
    using lock = await retryWhileUnavailable(become, () => waker.hasAgentGone(started));
    const code = lock ? await keepWaking(store, started, { waker, until: isReplaced, isOrphan }) : 0;
    if (code !== undefined) return code;
  } catch (error) {
    if (!(error instanceof StoreError && isReplaced())) throw error; // The new c2c has upgraded the store already.
  }
  return await successor.takeOver(again);
}

/**
 * The loop of {@link runReceiver}, for a process that holds the lock already and has other work besides. It gives no
 * exit code if `until` ended it.
 */
export async function keepWaking(
  store: Store,
  started: Peer,
  { waker, signal, until, isOrphan }: {
    waker: Waker;
    signal?: AbortSignal;
    until?: () => boolean;
    isOrphan?: () => boolean;
  },
): Promise<number | undefined> {
  let isMailWaiting = false, route: string | undefined;
  for await (const { trigger, peer } of watchAsReceiver(store, started, { signal })) {
    if (peer.retiredAt !== null || peer.pid !== started.pid) return 0;
    if (until?.()) return undefined;
    try {
      waker.tick?.(peer);
      if (waker.hasAgentGone(peer)) return isOrphan?.() ? 0 : retireUnlessRestarted(store, started);
      if (hasLostPredecessor()) return 0; // Nobody would hear of its wake.
      if (trigger === "tick" && !isMailWaiting) continue;
      if (route !== waker.route) updatePeer(store, peer.id, { wakeRoute: route = waker.route });
      isMailWaiting = firstDue(store, peer, "idle") !== undefined;
      if (!isMailWaiting && peer.wakeObstacle !== null) updatePeer(store, peer.id, { wakeObstacle: null });
      const result = isMailWaiting ? await wakeIfIdle(store, peer.id, waker) : undefined;
      if (result?.type === "exit") return result.code;
      if (result?.type === "retry") await sleep(result.afterMs);
    } catch (error) {
      // A store that is locked or full now may not be at the next tick, and nothing else would wake the session.
      if (!(error instanceof StoreError)) throw error;
      isMailWaiting = true;
    }
  }
  return 0;
}

/** Takes the lock of a peer's one receiver. Gives `undefined` if this run of the agent has one, or is to have none. */
export async function becomeReceiver(store: Store, peer: Peer, route: string): Promise<Deno.FsFile | undefined> {
  if (isReceiverDismissed(store, peer)) return undefined;
  for (let attempt = 0; attempt < TAKEOVER_ATTEMPTS; attempt++) {
    const lock = await takeLock(store, { peerId: peer.id, role: "receiver" });
    try {
      if (lock && peer.wakeRoute !== route) updatePeer(store, peer.id, { wakeRoute: route });
    } catch (error) {
      lock?.close();
      throw error;
    }
    // A new process starts with no route, so one that is set was set by a receiver of this run.
    if (lock || peerById(store, peer.id).wakeRoute !== null) return lock;
    await sleep(TAKEOVER_PAUSE_MS);
  }
}

async function wakeIfIdle(store: Store, peerId: number, waker: Waker): Promise<WakeResult | undefined> {
  const isReady = (peer: Peer): boolean =>
    // A burst is one wake, and a working agent gets its mail from its own hooks.
    // The last wake lies in the future if the clock has gone back.
    Math.abs(now() - (peer.wakePendingAt ?? 0)) > SECONDS_BEFORE_A_WAKE_IS_REPEATED &&
    (!peer.busy || waker.hasTurnEnded(peer)) && !waker.isHoldingBack?.(peer);
  const before = peerById(store, peerId);
  if (!isReady(before)) return undefined;
  const delay = waker.delayMs?.(before) ?? 0;
  if (delay > 0) await sleep(delay);

  const peer = store.write(() => {
    const peer = peerById(store, peerId);
    const cause = isReady(peer) ? firstDue(store, peer, "idle") : undefined;
    if (!cause) return undefined;
    spendWake(store, peer, cause);
    updatePeer(store, peerId, { wakePendingAt: now(), busy: false });
    return peer;
  });
  if (!peer) return undefined;
  const result = await waker.wake(POINTER, peer);
  if (result.type === "retry") {
    updatePeer(store, peerId, {
      wakePendingAt: null,
      wakesSpent: peer.wakesSpent,
      wakeObstacle: result.reason ?? null,
    });
  } else if (peer.wakeObstacle !== null) updatePeer(store, peerId, { wakeObstacle: null });
  return result;
}

function retireUnlessRestarted(store: Store, started: Peer): number {
  store.write(() => {
    if (peerById(store, started.id).pid === started.pid) retire(store, started);
  });
  return 0;
}
