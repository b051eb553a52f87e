import type { Peer } from "../../store/peers.ts";
import { cutShortAt } from "./transcript.ts";

/** What Gemini CLI's latest hook noted. */
export interface SessionState {
  /** The file in which Gemini CLI records the session. */
  transcript?: string;
  /** When it opened a dialog for approval, in seconds since the epoch. */
  askedAt?: number;
}

/** The notes on a session. */
export function stateOf(peer: Peer): SessionState {
  return JSON.parse(peer.clientState ?? "{}");
}

/** Whether a session has asked for approval, or has been refused it, which ends the turn with no hook. */
export function activityOf(peer: Peer): "waiting_for_approval" | "idle" | undefined {
  const { askedAt, transcript } = stateOf(peer);
  if (askedAt === undefined) return undefined;
  return (cutShortAt(transcript) ?? 0) > askedAt ? "idle" : "waiting_for_approval";
}
