import type { TurnEvent } from "../../delivery/turn/events.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import type { Context } from "../../identity/context.ts";
import { tailOf } from "../../platform/log_tail.ts";
import { isRow, parseOrNull, type Row, text } from "../../platform/rows.ts";
import type { Peer } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { eventsFile } from "./folder.ts";

const TAIL_BYTES = 256 * 1024;
const TELLING_EVENT = /(?<![^\n])\{"type":"(?:user\.message|abort|session\.error|permission\.\w+)"[^\n]*/g;

/** Reads from the session's events what fires no hook: Esc, the error that ends a turn, and a dialog's answer. */
export function observe({ turn, nativeId }: Peer, { env }: Context): TurnEvent[] {
  if (!isInTurn(turn)) return [];
  const events = (tailOf(eventsFile(env, nativeId!), TAIL_BYTES).match(TELLING_EVENT) ?? []).map(parseOrNull)
    .filter(isRow).filter(({ timestamp }) => Date.parse(String(timestamp)) / 1000 >= (turn.startedAt ?? turn.since));
  const isOfType = (...types: string[]) => ({ type }: Row): boolean => types.includes(String(type));
  const ending = events.filter(({ agentId }) => !agentId).findLast(isOfType("user.message", "abort", "session.error"));
  if (ending?.type === "abort") return [{ type: "abort" }];
  if (ending?.type === "session.error") {
    const error = { ...ending.data as Row };
    const failure = failureFrom(text(error, "message"), error.errorType, error.statusCode);
    return [{ type: "fail", ...failure, keepsText: true }];
  }
  const requestOf = ({ data }: Row): unknown => ({ ...data as Row }).requestId;
  const asked = events.filter(isOfType("permission.requested")).map(requestOf);
  const answered = events.filter(isOfType("permission.completed")).map(requestOf);
  const isAnswered = answered.length > 0 && asked.every((id) => answered.includes(id));
  return turn.state === "approval" && isAnswered ? [{ type: "approval", isOpen: false }] : [];
}
