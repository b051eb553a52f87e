import type { TurnEvent } from "../../delivery/turn/events.ts";
import { approvalChange } from "../../delivery/turn/observe.ts";
import { tailOf } from "../../platform/log_tail.ts";
import type { Peer } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { dirname } from "../../util/paths.ts";

/** What Grok's hooks note for each other and for the receiver. */
export interface SessionState {
  /** A leader process runs the session, and not the session's own terminal. */
  isLed?: boolean;
  /** The conversation that has had the latest prompt. */
  prompted?: string;
  /** It began as a new conversation in a terminal that has had no other. */
  isFirst?: boolean;
  /** A tool hook has run since the prompt or the last stop. */
  hasToolRun?: boolean;
  /** Its model has been asked to arm a monitor. */
  wasAsked?: boolean;
  /** The transcript of a conversation that has opened a dialog for approval since its last other hook. */
  askedIn?: string;
}

const EVENTS_TAIL_BYTES = 4096;

/** How the id of a prompt that c2c sends begins. */
export const OUR_PROMPT = "c2c-";

/** The most characters of a hook's text that Grok passes on. */
export const OUTPUT_LIMIT = 10_000;

/** A monitor that prints no mail: Grok cuts its lines at 500 characters, and attaches each file that they name. */
export const MONITOR_COMMAND = "c2c monitor --wake --pointer";

/** The notes on a session. */
export function stateOf(peer: Peer): SessionState {
  return JSON.parse(peer.clientState ?? "{}");
}

/** Reads from an undocumented log whether a dialog is still open, since answering it fires no hook. */
export function observe(peer: Peer): TurnEvent[] {
  const { askedIn } = stateOf(peer);
  if (!isInTurn(peer.turn) || askedIn === undefined) return [];
  const events = tailOf(`${dirname(askedIn)}/events.jsonl`, EVENTS_TAIL_BYTES);
  const isOpen = events === "" ||
    events.lastIndexOf('"permission_requested"') > events.lastIndexOf('"permission_resolved"');
  return approvalChange(peer.turn, isOpen);
}

/** Why a session will not wake, if its route tells. */
export function obstacleOf({ wakeRoute }: Peer): string | undefined {
  if (wakeRoute !== "awaiting_prompt") return undefined;
  return "it is on its welcome screen, where a turn would not show. Type a prompt there, or use `c2c start grok`";
}
