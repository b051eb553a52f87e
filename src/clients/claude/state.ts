import type { TurnEvent } from "../../delivery/turn/events.ts";
import { approvalChange } from "../../delivery/turn/observe.ts";
import type { Context } from "../../identity/context.ts";
import type { Env } from "../../platform/env.ts";
import { readText } from "../../platform/files.ts";
import type { Peer } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { claudeFolder } from "./folder.ts";

/** What the receiver notes about a session. */
export interface SessionState {
  /** How many wakes since the person's last prompt came soon after their receiver's start. */
  quickWakes?: number;
}

/** What Claude Code says that a session is doing, in an undocumented file. */
interface Status {
  status?: string;
  waitingFor?: string;
  /** In milliseconds since the epoch. */
  statusUpdatedAt?: number;
}

// A prompt's hook may run before the status has changed.
const SECONDS_FOR_THE_STATUS_TO_FOLLOW = 5;
// Claude Code goes idle without waiting for the hook of a failed turn, which until then looks like Esc.
const SECONDS_FOR_A_FAILURE_TO_BE_REPORTED = 3;

/** The notes on a session. */
export function stateOf(peer: Peer): SessionState {
  return JSON.parse(peer.clientState ?? "{}");
}

/** Whether Claude Code says nothing of a session, so that a turn which seems to run may have ended by Esc. */
export function hasNoStatus(peer: Peer, env: Env): boolean {
  return statusOf(peer, env).status === undefined;
}

/** Reads a session's status. It is empty if the file is missing, or is just being written. */
function statusOf({ pid }: Peer, env: Env): Status {
  try {
    return { ...JSON.parse(readText(`${claudeFolder(env)}/sessions/${pid}.json`) ?? "{}") };
  } catch {
    return {};
  }
}

/** Detects Esc and dialogs from the status file, since neither fires a hook. */
export function observe(peer: Peer, { env }: Context): TurnEvent[] {
  const { turn } = peer, { status, waitingFor, statusUpdatedAt = 0 } = statusOf(peer, env);
  if (status === undefined) return [];
  const isRunning = status === "busy" || status === "waiting";
  const isCurrent = !statusUpdatedAt || statusUpdatedAt / 1000 > turn.since ||
    now() - turn.since > SECONDS_FOR_THE_STATUS_TO_FOLLOW;
  if (!isRunning && isInTurn(turn) && turn.dialog?.interrupts !== "idle") {
    const mayHaveFailed = Math.abs(now() - statusUpdatedAt / 1000) < SECONDS_FOR_A_FAILURE_TO_BE_REPORTED;
    return isCurrent && !mayHaveFailed ? [{ type: "abort" }] : [];
  }
  return approvalChange(turn, waitingFor === "permission prompt" || waitingFor === "input needed");
}
