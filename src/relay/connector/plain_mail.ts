import { encodeBody, MAX_BODY_BYTES } from "../../store/bodies.ts";
import { unreadFromStrangers } from "../../store/inbox.ts";
import { withoutHost } from "../../store/machines.ts";
import { isInboxFull, post } from "../../store/mail.ts";
import { messageById, SYSTEM } from "../../store/messages.ts";
import { addressedTo } from "../../store/notices.ts";
import { humanPeer, type Peer } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { messageOf } from "../../util/errors.ts";
import { digest } from "../digest.ts";
import { heldMail, hold, MAX_HELD, takeHeld } from "../held_mail.ts";
import type { RelaySession } from "../session.ts";
import type { PlainEntry } from "../wire.ts";
import { type InboundHandlers, recipientOf } from "./inbound.ts";

/** How much unread mail from unpaired keys one peer may have. Strangers must not be able to fill its inbox. */
export const MAX_UNREAD_FROM_STRANGERS = 1000;

// A relay that refuses mail when it is told to never brings this much, since a mailbox holds only 5,000 such entries.
const MOST_EVER_HELD = 10 * MAX_HELD;
// A character takes at most four bytes.
const LARGEST_SURE_BODY = new RegExp(`[^]{1,${MAX_BODY_BYTES / 4}}`, "gu");

/**
 * Stores mail from unpaired senders, or holds it while its recipient has too much of that unread. It gives the entries
 * for which there is no room at all. Call it inside a write.
 */
export function receivePlain(handlers: InboundHandlers, entries: readonly PlainEntry[]): PlainEntry[] {
  const { store } = handlers;
  const held = heldMail(store), refused: PlainEntry[] = [];
  for (const entry of entries.flatMap(withinBodyLimit)) {
    if (messageById(store, idOf(entry))) continue;
    const peer = peerFor(handlers, withoutHost(entry.message.to_alias)), alias = peer.alias.toLowerCase();
    if (hasRoom(store, peer) && !held.some((mail) => mail.alias === alias)) deliver(store, { entry, peer });
    else if (held.length < MOST_EVER_HELD) held.push(hold(store, { alias, entry }));
    else refused.push(entry);
  }
  return refused;
}

/** Moves held mail into the inboxes that have room for it again. */
export function releaseHeld(handlers: InboundHandlers): void {
  const { store } = handlers;
  for (const [alias, held] of Map.groupBy(heldMail(store), ({ alias }) => alias)) {
    const peer = peerFor(handlers, alias);
    if (!hasRoom(store, peer)) continue;
    store.write(() => {
      for (const mail of held) {
        if (!hasRoom(store, peer)) return;
        const entry = takeHeld(store, mail);
        if (entry && !messageById(store, idOf(entry))) deliver(store, { entry, peer });
      }
    });
  }
}

/** Tells the sender of a message that there was no room for it. Only a sender with an inbox on the relay can hear. */
export async function returnPlain({ client, store }: RelaySession, { message }: PlainEntry): Promise<void> {
  const content = `Your message ${message.message_id} to ${message.to_alias} was not delivered: that machine has too ` +
    "much unread mail from unpaired senders. Send it again later, or pair with it.";
  await client.request("POST /send", { body: { from_alias: SYSTEM, to_alias: message.from_alias, content } })
    .catch((error) => store.warn(`Cannot return mail to ${message.from_alias}: ${messageOf(error)}`));
}

/** A body over the limit, which only another program's relay would pass on, becomes several messages. */
function withinBodyLimit(entry: PlainEntry): PlainEntry[] {
  const { message } = entry;
  if (encodeBody(message.content).length <= MAX_BODY_BYTES) return [entry];
  return message.content.match(LARGEST_SURE_BODY)!.map((content, at) => ({
    ...entry,
    message: { ...message, content, message_id: digest(`${message.message_id} ${at}`) },
  }));
}

/** The id is derived here, so that an unpaired sender cannot choose the id of an existing or future message. */
function idOf({ from, message }: PlainEntry): string {
  return `unpaired-${digest(`${from} ${message.message_id}`).slice(0, 32)}`;
}

/** The relay has already told the sender that it was accepted, so mail for an unknown alias goes to the user. */
function peerFor(handlers: InboundHandlers, alias: string): Peer {
  const found = recipientOf(handlers, { alias, session: null });
  return typeof found === "string" ? humanPeer(handlers.store) : found;
}

function hasRoom(store: Store, peer: Peer): boolean {
  return unreadFromStrangers(store, peer.id) < MAX_UNREAD_FROM_STRANGERS && !isInboxFull(store, peer.id);
}

/** The copy is marked `unpaired`, so the delivery policy lets it wake nobody. */
function deliver(store: Store, { entry, peer }: { entry: PlainEntry; peer: Peer }): void {
  const { from_alias, content: body } = entry.message;
  const draft = { messageId: idOf(entry), fromAlias: `${withoutHost(from_alias)}@unpaired`, body };
  post(store, { ...draft, kind: "direct" }, [{ ...addressedTo(peer), reach: "unpaired" }]);
}
