import type { Context } from "../../identity/context.ts";
import { rememberOwnSpace } from "../../platform/pid_space.ts";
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
import { isEnded, type Peer, peerById, updatePeer, type WakeRoute } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { StoreError } from "../../store/store_errors.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { sleep } from "../../util/wait.ts";
import type { Client, Waker, WakeResult } from "../client.ts";
import { POINTER, SHORT_POINTER } from "../envelope.ts";
import { firstDue } from "../policy/due.ts";
import { factsOf } from "../turn/facts.ts";
import { catchUp } from "../turn/observe.ts";
import { prepareWake } from "../turn/prepared.ts";
import { endSession, reportEvent } from "../turn/runner.ts";
import { step } from "../turn/step.ts";
import { isReceiverDismissed } from "./dismissal.ts";
import { watchAsReceiver } from "./inbox_watch.ts";
import { retryWhileUnavailable } from "./outage.ts";

// The receiver of a session's previous process notices within a tick that it is left over, unless it is in the middle
// of a wake, which may take 10 s to time out.
const TAKEOVER_ATTEMPTS = 150;
const TAKEOVER_PAUSE_MS = 100;

/** How a receiver wakes its session, and how it is started again after an upgrade. */
export interface ReceiverOptions {
  waker: Waker;
  /** How to start the receiver again after an upgrade. By default, with this process's own arguments. */
  again?: Pick<HandoffState, "input"> & ParentOptions & { args: readonly string[] };
}

/** Wakes one session for its mail until the session ends, and gives an exit code. A second receiver leaves at once. */
export async function runReceiver(context: Context<Client>, started: Peer, options: ReceiverOptions): Promise<number> {
  const { store } = context;
  const { waker, again = { args: Deno.args, outlivesParent: true } } = options;
  const isReplaced = watchForUpgrade(), successor = new Successor(again.args, again);
  rememberOwnSpace();
  if (!waker.needs?.programs) revokePermissions("programs");
  if (!waker.needs?.network) revokePermissions("network");
  // After an upgrade the parent process is the previous receiver, whose exit says nothing about the agent.
  const parent = again.detached || Deno.ppid === started.pid ? undefined : Deno.ppid;
  const isOrphan = (): boolean =>
    parent !== undefined && Deno.ppid !== parent && started.pid !== null && pidExists(started.pid);
  try {
    const become = (): Promise<Deno.FsFile | undefined> => becomeReceiver(store, started, waker.route);
    using lock = await retryWhileUnavailable(become, () => waker.hasAgentGone(started));
    const code = lock ? await keepWaking(context, started, { waker, until: isReplaced, isOrphan }) : 0;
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
  context: Context<Client>,
  started: Peer,
  { waker, signal, until, isOrphan }: {
    waker: Waker;
    signal?: AbortSignal;
    until?: () => boolean;
    isOrphan?: () => boolean;
  },
): Promise<number | undefined> {
  const { store } = context;
  let isMailWaiting = false;
  for await (const { trigger, peer: known } of watchAsReceiver(store, started, { signal })) {
    if (until?.()) return undefined;
    try {
      // The peer is read at every tick, since turns begin and end without ringing the doorbell.
      const stored = trigger === "tick" ? peerById(store, known.id, known.brokerRoot) : known;
      if (isEnded(stored) || stored.pid !== started.pid) return 0;
      waker.tick?.(stored);
      if (waker.hasAgentGone(stored)) {
        if (!isOrphan?.()) endSession(store, started);
        return 0;
      }
      if (hasLostPredecessor()) return 0; // The client would no longer notice this process's wake.
      const peer = catchUp(context, stored, waker.observe);
      if (trigger === "tick" && !isMailWaiting && peer === stored) continue;
      if (peer.wakeRoute !== waker.route) updatePeer(store, peer.id, { wakeRoute: waker.route });
      isMailWaiting = firstDue(store, peer, "idle") !== undefined;
      if (!isMailWaiting && peer.turn.wakeError) reportEvent(store, peer.id, { type: "wakeErrorCleared" });
      const result = isMailWaiting ? await wakeIfReady(store, peer, waker) : undefined;
      if (result?.type === "exit") return result.code;
      if (result?.type === "retry") await sleep(result.afterMs, signal);
    } catch (error) {
      // A store that is locked or full now may not be at the next tick, and nothing else would wake the session.
      if (!(error instanceof StoreError)) throw error;
      isMailWaiting = true;
    }
  }
  return 0;
}

/**
 * Takes a peer's receiver lock. Gives `undefined` if this run of the agent has a receiver already, or was dismissed.
 */
export async function becomeReceiver(store: Store, peer: Peer, route: WakeRoute): Promise<Deno.FsFile | undefined> {
  if (isReceiverDismissed(store, peer)) return undefined;
  for (let attempt = 0; attempt < TAKEOVER_ATTEMPTS; attempt++) {
    const lock = await takeLock(store, { peerId: peer.id, role: "receiver" });
    try {
      if (lock && peer.wakeRoute !== route) updatePeer(store, peer.id, { wakeRoute: route });
      // The receiver that reported the obstacle has gone and cannot withdraw it, so its successor does.
      if (lock && peer.turn.obstacle) reportEvent(store, peer.id, { type: "obstacle" });
    } catch (error) {
      lock?.close();
      throw error;
    }
    // A new agent process starts with no route, so a route that is set means that this run has its own receiver.
    if (lock || peerById(store, peer.id).wakeRoute !== null) return lock;
    await sleep(TAKEOVER_PAUSE_MS);
  }
}

async function wakeIfReady(store: Store, known: Peer, waker: Waker): Promise<WakeResult | undefined> {
  const event = { type: "wakeSent", isQueued: isInTurn(known.turn) && waker.mayQueueWake?.(known) } as const;
  // The event is first tried without a write, since this runs every second for as long as mail waits.
  if (step(known.turn, event, factsOf(store, known)).turn === known.turn || waker.isHoldingBack?.(known)) return;
  const delay = waker.delayMs?.(known) ?? 0;
  if (delay > 0) await sleep(delay);
  const peer = store.write(() => {
    if (!reportEvent(store, known.id, event).hasChanged) return undefined;
    const waking = peerById(store, known.id);
    if (waker.preparedHook && !event.isQueued) prepareWake(store, waking, waker.preparedHook);
    waker.beforeWake?.(waking);
    return waking;
  });
  if (!peer) return;

  const result = await waker.wake(waker.preparedHook ? SHORT_POINTER : POINTER, peer);
  if (result.type === "retry") reportEvent(store, known.id, { type: "wakeFailed", reason: result.reason });
  else if (known.turn.wakeError) reportEvent(store, known.id, { type: "wakeErrorCleared" });
  return result;
}
