import type { RosterEntry } from "../../store/machines.ts";
import { RelayError } from "../client.ts";

// An older relay, or a proxy that hangs up, refuses a large request in the same words as it reports an outage.
const AMBIGUOUS_CODES = ["unreachable", "unavailable", "not_a_relay", "bad_request", "storage_full"];
const SMALL_CHARACTERS = 16 * 1024;
const BRIEF_ROSTER = 100;

/** Whether a request failed because of the size of `content`. */
export function isDueToSize(error: unknown, content: unknown): "yes" | "perhaps" | "no" {
  if (!(error instanceof RelayError)) return "no";
  if (error.failure.status === 413) return "yes";
  const isLarge = JSON.stringify(content).length > SMALL_CHARACTERS;
  return isLarge && AMBIGUOUS_CODES.includes(error.failure.code) ? "perhaps" : "no";
}

/** What to send in place of a roster that is too large for the relay: the newest agents, without their tasks. */
export function briefRoster(roster: readonly RosterEntry[]): RosterEntry[] {
  return roster.slice(-BRIEF_ROSTER).map((entry) => ({ ...entry, task: null }));
}
