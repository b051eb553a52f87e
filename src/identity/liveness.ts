import { isSameProcess, isSameSpace, isShiftedSpace, pidExists } from "../platform/processes.ts";
import { isLocked } from "../store/locks.ts";
import { rosterEntryOf } from "../store/machines.ts";
import { isEnded, type Peer } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { describeProcess } from "./agent_process.ts";
import type { Context } from "./context.ts";

/** Whether a session is running. Mail is kept for it in every case. */
export type Liveness = "alive" | "dead" | "unknown";

const SECONDS_OF_SILENCE_TO_EXPIRE = 7 * 24 * 3600;

/** Whether a process is watching a peer's doorbell on its behalf. */
export function hasReceiver(store: Store, peer: Peer): boolean {
  return isLocked(store, { peerId: peer.id, role: "receiver" });
}

/** Whether `c2c monitor` is following a peer's mail. */
export function hasMonitor(store: Store, peer: Peer): boolean {
  return isLocked(store, { peerId: peer.id, role: "monitor" });
}

/**
 * Whether a session is running, by the strongest sign there is. With `quick`, a pid that exists is believed without
 * its start time, which saves running `ps`: good for a receipt, not for giving an alias away.
 */
export function livenessOf(
  context: Context,
  peer: Peer,
  options: { quick?: boolean } = {},
): Liveness {
  if (peer.machineId !== null) return rosterEntryOf(context.store, peer)?.state ?? "unknown";
  if (isEnded(peer)) return "dead";
  if (hasReceiver(context.store, peer)) return "alive";
  if (options.quick && peer.pid !== null && pidExists(peer.pid)) return "alive";
  const found = checkProcess(context, peer);
  if (found !== "unknown") return found;
  if (hasMonitor(context.store, peer)) return "alive";
  return now() - peer.lastActiveAt > SECONDS_OF_SILENCE_TO_EXPIRE ? "dead" : "unknown";
}

/** Whether a session has ended, going by what is recorded. It runs no program, so a hook or a receiver may ask. */
export function seemsEnded(store: Store, peer: Peer): boolean {
  if (peer.machineId !== null || hasReceiver(store, peer)) return false;
  return isEnded(peer) || peer.failedChecks > 0;
}

/** What the table of processes says of a session. */
export function checkProcess(context: Context, { pid, pidStart, pidSpace }: Peer): Liveness {
  if (pid === null) return "unknown";
  const { space } = context.processes;
  if (space === undefined) return "unknown";
  if (pidSpace !== null && !isSameSpace(pidSpace, space)) {
    if (pidStart !== null && isSameProcess({ pid, pidStart, pidSpace }, describeProcess(context, pid))) return "alive";
    if (pidStart !== null && isShiftedSpace(pidSpace, space)) return "dead";
    // The pid namespaces differ: either the machine has restarted, or a sandbox makes the session's pid meaningless
    // here.
    return pidStart !== null && pidStart + 5 < now() - Deno.osUptime() ? "dead" : "unknown";
  }
  const process = context.processes.get(pid);
  return process && process.startedAt <= (pidStart ?? 0) + 1 ? "alive" : "dead";
}

/** For how long after its end an agent is still treated as one that may be back soon. */
export const GRACE_SECONDS = 24 * 3600;

/** Whether an agent ended so long ago that only direct mail is still kept for it. */
export function isLongGone(peer: Peer): boolean {
  return isEnded(peer) && now() - peer.turn.since >= GRACE_SECONDS;
}

/** Whether nothing but its own calls of c2c shows that a session is there, as for a script's. */
export function isKnownOnlyByCalls({ pid, nativeId, machineId }: Peer): boolean {
  return pid === null && nativeId === null && machineId === null;
}
