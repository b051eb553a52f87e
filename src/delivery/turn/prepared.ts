import { text } from "../../platform/rows.ts";
import { markPending } from "../../store/doorbell.ts";
import type { Peer } from "../../store/peers.ts";
import { prepareAnswer, receiptForAnswer, type Ticket } from "../../store/prepared_answers.ts";
import type { Store } from "../../store/store.ts";
import { glanceAt } from "../viewpoint.ts";
import type { TurnEvent } from "./events.ts";
import { type BatchLimits, nextHandover } from "./handover.ts";

/** A prompt hook that a shell can answer, as a receiver knows it. */
export interface PreparedHook extends Pick<Ticket, "turnIdKey"> {
  /** How the session takes mail; `undefined` if only the hook itself can tell. */
  limits(peer: Peer): BatchLimits | undefined;
  /** What the hook prints, on one line. */
  output(answer: { text: string; glance: string }): string;
}

/** Prepares the hook's answer for a session that has just begun waking. It leases nothing, so it can lose nothing. */
export function prepareWake(store: Store, peer: Peer, hook: PreparedHook): void {
  const limits = hook.limits(peer);
  if (!limits) return;
  const { copies, items, text } = nextHandover(store, peer, { ...limits, moment: "turn" });
  // An ephemeral body must not be left in a file, and only c2c itself can check a time or spend a proof.
  const needsHook = copies.some(({ ephemeral, staleAt }) => ephemeral || staleAt !== null) ||
    items.some(({ letter }) => letter.isUsersWord);
  if (needsHook || copies.length === 0) return;
  const ticket = {
    since: peer.turn.since,
    messageIds: copies.map(({ messageId }) => messageId),
    turnIdKey: hook.turnIdKey,
  };
  markPending(store, peer); // The next tool hook must run, to settle the mail.
  prepareAnswer(store, peer, { ticket, output: hook.output({ text, glance: glanceAt(items) }) });
}

/** The prompt with which a session's present wake has begun a turn, if the hook's shell has answered that by itself. */
export function preparedPromptOf(store: Store, peer: Peer): TurnEvent | undefined {
  const receipt = peer.turn.state === "waking" ? receiptForAnswer(store, peer) : undefined;
  if (receipt?.ticket.since !== peer.turn.since) return undefined;
  const { ticket: { messageIds, turnIdKey }, payload } = receipt;
  return {
    type: "prompt",
    origin: "pointer",
    cannotInject: true,
    carries: messageIds,
    turnId: text(payload, turnIdKey),
  };
}
