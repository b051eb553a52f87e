// How mail passes to an agent and back, for the runner. Each function runs inside a write.
import { withdrawStaleAsks } from "../../coordination/asks.ts";
import { clearPending, markPending } from "../../store/doorbell.ts";
import {
  available,
  heldByAgent,
  inClientHistory,
  lease,
  markInClientHistory,
  release,
  settleShown,
} from "../../store/inbox.ts";
import { isHandoverCutShort } from "../../store/locks.ts";
import type { Copy } from "../../store/messages.ts";
import type { Peer } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import type { TextForm } from "../../util/text_form.ts";
import { fitBatch, type Item } from "../batch.ts";
import { envelope, replyFor } from "../envelope.ts";
import { dueAmong, dueMail, firstDue } from "../policy/due.ts";
import type { Moment } from "../policy/policy.ts";

/** How much text a client takes at once, and how its model is to answer. */
export interface BatchLimits {
  limit: number;
  /** The limit is in UTF-8 bytes, and not in characters. */
  countsBytes?: boolean;
  form: TextForm;
}

/** Mail on its way to a model. */
export interface Handover {
  copies: Copy[];
  /** For the model; empty if there is no mail. */
  text: string;
  /** The messages whose bodies `text` holds. */
  items: Item[];
}

const MORE_MAIL = "More c2c mail is waiting; it follows after your next tool call or turn.";
// With ids of the usual length, the line that names this many messages fits the smallest limit that a client may have.
const MOST_RECALLED = 12;

/** Leases to the agent as much due mail as fits. Mail that is already in the client's history is named by id only. */
export function handOver(store: Store, peer: Peer, options: BatchLimits & { moment: Moment }): Handover {
  const handover = nextHandover(store, peer, options);
  lease(store, handover.copies, "agent");
  if (handover.copies.length > 0) markPending(store, peer); // The next tool hook must run, to settle it.
  else if (!firstDue(store, peer, "tool")) clearPending(store, peer);
  return handover;
}

/**
 * The text of the due mail, for a prompt that carries it. Only that prompt's own hook leases the mail, so no other turn
 * can settle it. It counts as an attempt, so that it comes as a repeat if another turn takes it first.
 */
export function mailForPrompt(store: Store, peer: Peer, limits: BatchLimits): string {
  const { copies, text } = nextHandover(store, peer, { ...limits, moment: "turn" });
  lease(store, copies, "agent");
  release(store, copies);
  return text;
}

/** Leases the messages that a prompt carries. No prompt carries an ephemeral body, whatever ids it names. */
export function leaseCarried(store: Store, peer: Peer, ids: readonly string[]): void {
  if (ids.length === 0) return;
  const carried = available(store, peer.id).filter(({ messageId, ephemeral }) => ids.includes(messageId) && !ephemeral);
  lease(store, carried.toArray(), "agent");
}

/** Settles what the agent holds, or the part of it that `ids` names, and gives the ids. */
export function settleHanded(store: Store, peer: Peer, ids?: readonly string[]): string[] {
  const wanted = ids && new Set(ids);
  const copies = heldByAgent(store, peer.id).filter(({ messageId }) => wanted?.has(messageId) ?? true);
  if (copies.length === 0) return [];
  // A client drops the output of a killed hook, even if the hook had finished printing.
  if (isHandoverCutShort(store, peer.id)) return release(store, copies), [];
  settleShown(store, copies);
  return copies.map(({ messageId }) => messageId);
}

/** Takes back what the agent holds, so that it can be polled and is offered again. */
export function releaseHanded(store: Store, peer: Peer, { keepsText }: { keepsText?: boolean } = {}): void {
  const held = heldByAgent(store, peer.id);
  release(store, held);
  if (keepsText && !isHandoverCutShort(store, peer.id)) {
    // Ephemeral mail is sent again in full: settling deletes its body, so the client's history is not relied on.
    markInClientHistory(store, held.filter(({ ephemeral }) => !ephemeral));
  }
  withdrawStaleAsks(store, held);
}

function nextHandover(store: Store, peer: Peer, options: BatchLimits & { moment: Moment }): Handover {
  const { moment, limit, countsBytes, form } = options;
  const recalled = dueAmong(store, peer, { moment, copies: inClientHistory(store, peer.id) }).take(MOST_RECALLED + 1)
    .toArray();
  const hasMoreRecalled = recalled.splice(MOST_RECALLED).length > 0;
  const recall = recalled.length > 0 ? [recallOf(recalled)] : [];
  const { items, hasMore } = fitBatch(
    store,
    dueMail(store, peer, moment).filter(({ leasedBy }) => leasedBy !== "history"),
    {
      limit: limit - [...recall, MORE_MAIL, ""].join("\n\n").length,
      sizeOf: countsBytes ? (text) => new TextEncoder().encode(text).length : undefined,
      render: (copy, body) => envelope({ copy, body, reply: replyFor(store, copy), form }),
    },
  );
  const parts = [...recall, ...items.map(({ text }) => text), ...hasMore || hasMoreRecalled ? [MORE_MAIL] : []];
  return { copies: [...recalled, ...items.map(({ copy }) => copy)], text: parts.join("\n\n"), items };
}

function recallOf(copies: readonly Copy[]): string {
  const ids = escapeUntrustedLine(copies.map(({ messageId }) => messageId).join(" "));
  return `c2c: a request failed, so the mail above is still yours to deal with. If you cannot see it, \`c2c read ID\` shows it: ${ids}`;
}
