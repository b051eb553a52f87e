import { sizeOf, tailOf } from "../../platform/log_tail.ts";
import type { Peer } from "../../store/peers.ts";

/** What each hook notes about its session. */
export interface SessionState {
  /** The last hook was a stop, so the model has yet to see whatever that gave it. */
  isAfterStop?: boolean;
  /** The conversation and launch whose model has been asked for the token. */
  asked?: string;
  /** The conversation's log, and its length then. */
  transcript?: { path: string; bytes: number };
}

const TAIL_BYTES = 32 * 1024;

/** The notes on a peer's session. */
export function stateOf(peer: Peer): SessionState {
  return JSON.parse(peer.clientState ?? "{}");
}

/** Esc fires no hook, but logs a last response of the model's that calls no tool. */
export function hasTurnEnded(peer: Peer): boolean {
  const { transcript } = stateOf(peer);
  if (!transcript || sizeOf(transcript.path) <= transcript.bytes) return false;
  try {
    const { type, status, tool_calls } = JSON.parse(tailOf(transcript.path, TAIL_BYTES).trim().split("\n").at(-1)!);
    return type === "PLANNER_RESPONSE" && !tool_calls?.length && !/PENDING|RUNNING|GENERATING/.test(status);
  } catch {
    return false; // Half a line.
  }
}
