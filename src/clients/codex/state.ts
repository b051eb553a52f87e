import type { TurnEvent } from "../../delivery/turn/events.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import type { Peer } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { turnEndOf } from "./transcript.ts";

/** What hooks note about a thread. Each prompt starts it afresh. */
export interface ThreadState {
  /** The file in which Codex records the thread. */
  transcript?: string;
  /** When Esc paused its queue, in seconds since the epoch. */
  pausedAt?: number;
  /** It has no transcript yet, and `codex queue` refuses such a thread. */
  isBlank?: boolean;
}

/** Upstream's words for a managed instance whose terminal has no thread open. */
export const NO_THREAD = "app-server (degraded: no thread loaded)";

/** The notes on a peer's thread. */
export function stateOf(peer: Peer): ThreadState {
  return JSON.parse(peer.clientState ?? "{}");
}

/** Why a thread will not wake, if its route and its notes tell. */
export function obstacleOf(peer: Peer): string | undefined {
  if (peer.wakeRoute === "server_queue" && peer.nativeId === null) {
    return `it is at "${NO_THREAD}", and the mail follows once its terminal opens one`;
  }
  const { isBlank, pausedAt } = peer.wakeRoute === "polled_queue" ? stateOf(peer) : {};
  if (isBlank) return "its terminal has begun a new conversation, and the mail comes with the first prompt there";
  return pausedAt !== undefined ? "Esc has paused its queue until somebody types a prompt there" : undefined;
}

/** Reads a turn's end from the transcript, since no hook fires if it fails or another hook blocks its prompt. */
export function observe(peer: Peer): TurnEvent[] {
  const end = isInTurn(peer.turn) ? turnEndOf(stateOf(peer).transcript) : undefined;
  if (!end || end.turn_id !== peer.turn.id) return [];
  if (end.type === "turn_aborted") return [{ type: "abort", delaysAllMail: true }];
  if (!end.error) return [{ type: "stop", isNoProof: true }];
  return [{ type: "fail", ...failureFrom(end.error.message, end.error.codex_error_info), keepsText: true }];
}
