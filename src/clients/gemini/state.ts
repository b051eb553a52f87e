import type { TurnEvent } from "../../delivery/turn/events.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import type { Peer } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { cutShort } from "./transcript.ts";

/** What Gemini CLI's latest hook noted. */
export interface SessionState {
  /** The file in which Gemini CLI records the session. */
  transcript?: string;
}

/** The notes on a session. */
export function stateOf(peer: Peer): SessionState {
  return JSON.parse(peer.clientState ?? "{}");
}

/**
 * Reads cancellations and errors from the transcript. Esc and a declined dialog fire no hook, and the hook of a failed
 * turn may come before its error is recorded.
 */
export function observe(peer: Peer): TurnEvent[] {
  const { turn } = peer, isVague = turn.state === "failing" && turn.failure?.message === undefined;
  const ending = isInTurn(turn) || isVague ? cutShort(stateOf(peer).transcript) : undefined;
  if (!ending || ending.at <= (turn.startedAt ?? turn.since)) return [];
  if (ending.error) return [{ type: "fail", ...failureFrom(ending.error) }];
  return isVague ? [] : [{ type: "abort" }];
}
