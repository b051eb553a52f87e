import {
  compareNamespaces,
  hadProcessTable,
  isSameProcess,
  isSameSpace,
  isShiftedSpace,
  startOfContainerLike,
} from "../platform/pid_space.ts";
import { isPidFree, pidExists } from "../platform/processes.ts";
import { isLocked } from "../store/locks.ts";
import { rosterEntryOf } from "../store/machines.ts";
import { isEnded, type Peer } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { describeProcess } from "./agent_process.ts";
import type { Context } from "./context.ts";

/** Whether a session is running. Mail is kept for it in every case. */
export type Liveness = "alive" | "dead" | "unknown";

const SECONDS_OF_SILENCE_TO_EXPIRE = 7 * 24 * 3600;
const SECONDS_TO_TRUST_A_PID = 600;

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
 * its start time, which saves running `ps`: good for a hint, not for giving an alias away.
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
  if (now() - peer.lastActiveAt <= SECONDS_OF_SILENCE_TO_EXPIRE) return "unknown";
  // Silence, as of a laptop that has slept, ends no session whose pid is still in use here.
  return peer.pid !== null && compareNamespaces(peer.pidSpace, context.processes.space) === "same" ? "unknown" : "dead";
}

/** Whether a session was active so recently that its pid is unlikely to have passed to another process. */
export function isPidFresh({ lastActiveAt }: Peer): boolean {
  return now() - lastActiveAt < SECONDS_TO_TRUST_A_PID;
}

/** Whether a session has ended, going by what is recorded. It runs no program, so a hook or a receiver may ask. */
export function seemsEnded(store: Store, peer: Peer): boolean {
  if (peer.machineId !== null || hasReceiver(store, peer)) return false;
  return isEnded(peer) || peer.failedChecks > 0;
}

/** What the system says of a session's process. Whatever cannot be found out is unknown. */
export function checkProcess(context: Context, { pid, pidStart, pidSpace, lastActiveAt }: Peer): Liveness {
  if (pid === null) return "unknown";
  const { processes } = context, relation = compareNamespaces(pidSpace, processes.space);
  if (relation === "separate") return "unknown";
  // A pid that was never seen in that namespace may have been its host's.
  if (relation === "ended") return pidStart === null ? "unknown" : "dead";
  const unlessBeforeBoot = (time: number | null): Liveness =>
    time !== null && time + 5 < now() - Deno.osUptime() ? "dead" : "unknown";
  if (relation === "otherBoot") return unlessBeforeBoot(pidStart ?? lastActiveAt);
  if (processes.problem) return relation === "same" && isPidFree(pid) ? "dead" : "unknown";
  if (hadProcessTable(pidSpace) && !isSameSpace(pidSpace, processes.space)) {
    if (pidStart === null) return "unknown";
    if (isSameProcess({ pid, pidStart, pidSpace }, describeProcess(context, pid))) return "alive";
    return relation === "same" || isShiftedSpace(pidSpace, processes.space) ? "dead" : unlessBeforeBoot(pidStart);
  }
  const process = processes.get(pid);
  return process && process.startedAt <= (pidStart ?? (pidSpace === null ? 0 : lastActiveAt)) + 1 ? "alive" : "dead";
}

/**
 * Whether a session seems to be left over from an earlier run of this container: it ran in another of the same kind,
 * nothing watches its mail, and it has been silent since this one started. That is no proof of its end, so it counts
 * only when somebody asks for its alias.
 */
export function isFromEarlierContainer({ store }: Context, peer: Peer): boolean {
  if (peer.pid === null || hasReceiver(store, peer) || hasMonitor(store, peer)) return false;
  return peer.lastActiveAt < (startOfContainerLike(peer.pidSpace) ?? 0) + 1;
}

/** Whether a new session may have an agent's alias without having asked for it. */
export function hasVacated(context: Context, peer: Peer): boolean {
  // An agent that had a receiver would still have one.
  return livenessOf(context, peer) === "dead" || (peer.wakeRoute !== null && isFromEarlierContainer(context, peer));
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
