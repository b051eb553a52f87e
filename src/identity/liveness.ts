import { reportAbsence } from "../coordination/asks.ts";
import { isSameProcess, pidExists } from "../platform/processes.ts";
import { heldByAgent, release } from "../store/inbox.ts";
import { isLocked } from "../store/locks.ts";
import { rosterEntryOf } from "../store/machines.ts";
import { countFailedCheck, type Peer, updatePeer } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { StoreError } from "../store/store_errors.ts";
import { describeProcess } from "./agent_process.ts";
import type { Context } from "./context.ts";

/** Whether a session is running. Mail is kept for it in every case. */
export type Liveness = "alive" | "dead" | "unknown";

const FAILED_CHECKS_TO_RETIRE = 3;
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
  options: { quick?: boolean; readOnly?: boolean } = {},
): Liveness {
  if (peer.machineId !== null) return rosterEntryOf(context.store, peer)?.state ?? "unknown";
  if (peer.retiredAt !== null) return "dead";
  if (hasReceiver(context.store, peer)) return "alive";
  if (options.quick && peer.pid !== null && pidExists(peer.pid)) return "alive";
  const found = checkProcess(context, peer);
  if (found === "dead" && !options.readOnly) recordFailedCheck(context.store, peer);
  if (found !== "unknown") return found;
  if (hasMonitor(context.store, peer)) return "alive";
  return now() - peer.lastActiveAt > SECONDS_OF_SILENCE_TO_EXPIRE ? "dead" : "unknown";
}

/** Records that a session has ended. What it held is offered again to whoever comes next. */
export function retire(store: Store, peer: Peer): void {
  store.write(() => {
    updatePeer(store, peer.id, { retiredAt: now(), busy: false, wakePendingAt: null });
    release(store, heldByAgent(store, peer.id));
    reportAbsence(store, peer.id);
  });
}

function checkProcess(context: Context, { pid, pidStart, pidSpace }: Peer): Liveness {
  if (pid === null) return "unknown";
  const { space } = context.processes;
  if (space === undefined) return "unknown";
  if (pidSpace !== null && pidSpace !== space) {
    if (pidStart !== null && isSameProcess({ pid, pidStart, pidSpace }, describeProcess(context, pid))) return "alive";
    // Either the machine has restarted since, or one of us is in a sandbox, where pids say nothing of the other's.
    return pidStart !== null && pidStart + 5 < now() - Deno.osUptime() ? "dead" : "unknown";
  }
  const process = context.processes.get(pid);
  return process && process.startedAt <= (pidStart ?? 0) + 1 ? "alive" : "dead";
}

function recordFailedCheck(store: Store, peer: Peer): void {
  try {
    store.write(() => {
      const failures = countFailedCheck(store, peer);
      if (failures >= FAILED_CHECKS_TO_RETIRE) retire(store, peer);
      else if (failures > 0) reportAbsence(store, peer.id);
    });
  } catch (error) {
    if (!(error instanceof StoreError)) throw error; // Looking at peers must work on a store that cannot be written.
  }
}
