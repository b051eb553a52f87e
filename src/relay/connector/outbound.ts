import { returnToSender } from "../../coordination/returns.ts";
import { travellingIdsOf } from "../../identity/remote_agents.ts";
import { askOf } from "../../store/asks.ts";
import { bodyOf } from "../../store/bodies.ts";
import { unread } from "../../store/inbox.ts";
import { addressThere, type Machine, remotePeer, withoutHost } from "../../store/machines.ts";
import { copyOf, isVoid, type Message, messageById } from "../../store/messages.ts";
import { type OutboxItem, outboxItemsAfter, reroute, UNROUTED_SESSION_ID } from "../../store/outbox.ts";
import { continuationOf, peerById, peerBySession } from "../../store/peers.ts";
import { checkProof, digestOfWords, readersOf } from "../../store/proofs.ts";
import type { Store } from "../../store/store.ts";
import * as v from "../../util/schema.ts";
import { type Item, MAIL, type MailItem, MAX_AGENT_IDS } from "../items.ts";
import type { RoomItem } from "../room_items.ts";
import { roomItem } from "./room_outbound.ts";

// A packet stops growing past this size. Even with one more body of the largest size, escaped and sealed, it is within
// the request limit.
const PACKET_CHARACTERS = 128 * 1024;

/** An item of an outbox, ready to be sealed. */
export interface NumberedItem {
  seq: number;
  item: Item | RoomItem | null;
}

/** The items for a machine's next packet. An item whose message is gone keeps its number, with `null` as content. */
export function nextItems(store: Store, machine: Machine): NumberedItem[] {
  const items = [];
  let size = 0;
  for (const { seq, item: queued } of outboxItemsAfter(store, machine.id, machine.relayed)) {
    const item = sealable(store, machine, queued);
    items.push({ seq, item });
    if ((size += item && "body" in item ? item.body.length : 0) > PACKET_CHARACTERS) break;
  }
  return items;
}

function sealable(store: Store, machine: Machine, item: OutboxItem): NumberedItem["item"] {
  switch (item.type) {
    case "mail":
      return mailItem(store, machine, item);
    case "seen":
    case "returned":
    case "withdrawn":
    case "awaited":
      return item;
    default:
      return roomItem(store, machine, item);
  }
}

/** Queues the mail that was sent to a machine's host id before that machine was paired. */
export function adoptUnrouted(store: Store, machine: Machine): void {
  const unrouted = peerBySession(store, UNROUTED_SESSION_ID);
  if (!unrouted) return;
  store.write(() => {
    for (
      const copy of [...unread(store, unrouted.id)].filter(({ toAlias }) => toAlias.endsWith(`@${machine.hostId}`))
    ) {
      reroute(store, copy, remotePeer(store, machine, { alias: withoutHost(copy.toAlias) }));
    }
  });
}

/** A copy in the form that every released c2c can read. One that has no such form goes back to its sender. */
function mailItem(
  store: Store,
  machine: Machine,
  { id, peerId, toAlias, addressed }: OutboxItem & { type: "mail" },
): MailItem | null {
  const message = messageById(store, id), recipient = continuationOf(store, peerId);
  if (!message || isVoid(message)) return null;
  const sender = message.senderId === null ? undefined : peerById(store, message.senderId);
  const { ts, tag, replyTo, conversationId, hop } = message, body = bodyOf(store, message.messageRow);
  const copy = copyOf(store, message, recipient.id);
  if (addressThere(machine, recipient.alias).includes("@") || recipient.alias.startsWith("#")) {
    if (copy) {
      store.write(() => returnToSender(store, copy, "it is reached only through a room, so answer with `c2c reply`"));
    }
    return null;
  }
  const isUsersWord = copy && body !== undefined &&
    checkProof(store, copy, { body, readers: readersOf(store, recipient) });
  const parsed = v.safeParse(MAIL, {
    type: "mail",
    ...{ id, ts, body, tag, replyTo, conversationId, hop, addressed },
    from: {
      alias: message.fromAlias,
      session: sender?.sessionId ?? null,
      client: sender?.client ?? null,
      agents: sender && travellingIdsOf(store, sender).slice(0, MAX_AGENT_IDS),
    },
    to: {
      alias: withoutHost(toAlias ?? recipient.alias),
      session: recipient.remoteSessionId,
      agent: recipient.remoteAgentId ?? undefined,
    },
    kind: message.kind === "broadcast" ? "broadcast" : "direct",
    deferred: Boolean(message.deferred),
    ephemeral: Boolean(message.ephemeral),
    free: Boolean(message.free),
    expiresAt: message.intent === "ask" ? askOf(store, message)?.expiresAt : undefined,
    answer: message.intent === "answer" ? answerIn(store, message) : undefined,
    retracts: message.intent === "retraction" || undefined,
    staleAt: message.staleAt ?? undefined,
    branch: message.branch ?? undefined,
    usersWord: isUsersWord ? digestOfWords(store, message, body) : undefined,
  });
  if (parsed.success) return parsed.output;
  const field = v.getDotPath(parsed.issues[0]);
  const reason = body === undefined ? "its text is gone" : `its ${field} cannot cross a relay`;
  if (copy) store.write(() => returnToSender(store, copy, reason));
  return null;
}

/** The outcome that an answer reports for its ask. A notice, such as that the assignee has ended, gives `open`. */
function answerIn(store: Store, { senderId, replyTo }: Message): MailItem["answer"] {
  const parent = senderId !== null && replyTo !== null ? messageById(store, replyTo) : undefined;
  const outcome = parent && askOf(store, parent)?.outcome;
  return outcome === "acked" || outcome === "declined" ? outcome : "open";
}
