// How mail passes to an agent and back, for the runner. Each function runs inside a write.
import { withdrawStaleAsks } from "../../coordination/asks.ts";
import { tellOfRetraction } from "../../coordination/retraction_notice.ts";
import { clearPending, markPending } from "../../store/doorbell.ts";
import {
  heldByAgent,
  inClientHistory,
  isHanded,
  lease,
  markInClientHistory,
  release,
  settleShown,
} from "../../store/inbox.ts";
import { isHandoverCutShort } from "../../store/locks.ts";
import { type Copy, copyOf, findMessage, uniqueShortId } from "../../store/messages.ts";
import type { Peer } from "../../store/peers.ts";
import { markProofShown } from "../../store/proofs.ts";
import type { Store } from "../../store/store.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import type { Teaching, TextForm } from "../../util/text_form.ts";
import { fitBatch, type Item } from "../batch.ts";
import { envelope, guidance, todoGuidance } from "../envelope.ts";
import { dueAmong, dueMail, firstDue } from "../policy/due.ts";
import type { Moment } from "../policy/policy.ts";
import type { Viewpoint } from "../viewpoint.ts";

/** How much text a client takes at once, and how its model is to answer. */
export interface BatchLimits {
  limit: number;
  /** The limit is in UTF-8 bytes, and not in characters. */
  countsBytes?: boolean;
  form: TextForm;
  viewpoint?: Viewpoint;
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
// Every sentence that the guidance can have, with the longest id.
const ROOM_FOR_GUIDANCE = 560;

/** Leases to the agent as much due mail as fits. Mail that is already in the client's history is named by id only. */
export function handOver(store: Store, peer: Peer, options: BatchLimits & { moment: Moment }): Handover {
  const handover = nextHandover(store, peer, options);
  lease(store, handover.copies, "agent");
  for (const { copy, letter } of handover.items) if (letter.isUsersWord) markProofShown(store, copy);
  if (handover.copies.length > 0) markPending(store, peer); // The next tool hook must run, to settle it.
  else if (!firstDue(store, peer, "tool")) clearPending(store, peer);
  return handover;
}

/**
 * The text of the due mail, for a prompt that carries it. Only that prompt's own hook leases the mail, so no other turn
 * can settle it. It counts as an attempt, so that it comes as a repeat if another turn takes it first.
 */
export function mailForPrompt(store: Store, peer: Peer, limits: BatchLimits): string {
  const { copies, text } = handOver(store, peer, { ...limits, moment: "turn" });
  release(store, copies);
  return text;
}

/** Leases the messages that a prompt carries. No prompt carries an ephemeral body, whatever ids it names. */
export function leaseCarried(store: Store, peer: Peer, ids: readonly string[]): void {
  for (const message of ids.flatMap((id) => findMessage(store, id) ?? [])) {
    const copy = copyOf(store, message, peer.id);
    if (!copy || copy.ephemeral) continue;
    // It was retracted in the instant in which the prompt took it.
    if (copy.ending === "retracted" && copy.attempts === 0) tellOfRetraction(store, copy);
    if (copy.ending === null && !isHanded(copy)) lease(store, [copy], "agent");
  }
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

/** What {@link handOver} would give now. It changes nothing. */
export function nextHandover(store: Store, peer: Peer, options: BatchLimits & { moment: Moment }): Handover {
  const { moment, limit, countsBytes, viewpoint } = options;
  const recalled = dueAmong(store, peer, { moment, copies: inClientHistory(store, peer.id) }).take(MOST_RECALLED + 1)
    .toArray();
  const hasMoreRecalled = recalled.splice(MOST_RECALLED).length > 0;
  const recall = recalled.length > 0 ? [recallOf(store, recalled)] : [];
  const { items, hasMore } = fitBatch(
    store,
    dueMail(store, peer, moment).filter(({ leasedBy }) => leasedBy !== "history"),
    {
      limit: limit - ROOM_FOR_GUIDANCE - [...recall, MORE_MAIL, ""].join("\n\n").length,
      sizeOf: countsBytes ? (text) => new TextEncoder().encode(text).length : undefined,
      viewpoint,
      render: ({ letter, body }) =>
        envelope(letter, body) + (letter.copy.intent === "todo" ? todoGuidance(letter, teachingOf(options)) : ""),
    },
  );
  const mail = items.length === 0 ? [] : [
    `${items.map(({ text }) => text).join("\n\n")}\n${
      guidance(items.map(({ letter }) => letter), teachingOf(options))
    }`,
  ];
  const parts = [...recall, ...mail, ...hasMore || hasMoreRecalled ? [MORE_MAIL] : []];
  return { copies: [...recalled, ...items.map(({ copy }) => copy)], text: parts.join("\n\n"), items };
}

/** How the model behind these limits is taught to answer. */
export function teachingOf({ form, viewpoint }: Pick<BatchLimits, "form" | "viewpoint">): Teaching {
  return {
    form,
    lacksReply: viewpoint?.lacks("reply") ?? true,
    lacksTodo: () => viewpoint?.lacks("todo") ?? true,
  };
}

function recallOf(store: Store, copies: readonly Copy[]): string {
  const ids = escapeUntrustedLine(copies.map(({ messageId }) => uniqueShortId(store, messageId)).join(" "));
  return `c2c: a request failed, so the mail above is still yours to deal with. If you cannot see it, \`c2c read ID\` shows it: ${ids}`;
}
