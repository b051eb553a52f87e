import type { TurnEvent } from "../../delivery/turn/events.ts";
import { lastRecordOf, sizeOf } from "../../platform/log_tail.ts";
import type { Peer } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { unlessMissing } from "../../util/errors.ts";

/** What each hook notes about its session. */
export interface SessionState {
  /** The last hook was a stop, so the model has yet to see that hook's output. */
  isAfterStop?: boolean;
  /** The conversation and launch whose model has been asked for the token. */
  asked?: string;
  /** The conversation's log, and its length when the hook ran. */
  transcript?: { path: string; bytes: number };
}

const SECONDS_FOR_A_HOOK = 2;
const TAIL_BYTES = 32 * 1024;

/** The notes on a peer's session. */
export function stateOf(peer: Peer): SessionState {
  return JSON.parse(peer.clientState ?? "{}");
}

/** Detects Esc, which fires no hook but logs a final model response that calls no tool. */
export function observe(peer: Peer): TurnEvent[] {
  const { transcript } = stateOf(peer);
  if (!isInTurn(peer.turn) || !transcript || sizeOf(transcript.path) <= transcript.bytes) return [];
  const { type, status, tool_calls } = lastRecordOf(transcript.path, TAIL_BYTES) ?? {};
  const callsTool = Array.isArray(tool_calls) && tool_calls.length > 0;
  const isLast = type === "PLANNER_RESPONSE" && !callsTool && !/PENDING|RUNNING|GENERATING/.test(`${status}`);
  // A turn that ends as usual logs such a response too, a moment before its Stop hook.
  return isLast && now() - modifiedAt(transcript.path) > SECONDS_FOR_A_HOOK ? [{ type: "abort" }] : [];
}

function modifiedAt(path: string): number {
  return (unlessMissing(() => Deno.statSync(path).mtime)?.getTime() ?? 0) / 1000;
}
