// Telegram does not tell a bot what has been read, and an inbox that nobody reads would fill up and refuse mail.
import { settle, unread } from "../store/inbox.ts";
import { humanPeer } from "../store/peers.ts";
import { type Forwarding, forwardingOf } from "../store/phone.ts";
import { now, type Store } from "../store/store.ts";

const SECONDS_UNTIL_READ = 7 * 24 * 3600;

/** Marks as read the mail that the chat shows whole above a message that the person has written there. */
export function settleAbove(store: Store, chatMessageId: number): void {
  settleSent(store, ({ lastChatId, isCut }) => !isCut && lastChatId! < chatMessageId);
}

/** Marks as read the mail that has been on the phone for a week. */
export function settleOld(store: Store): void {
  settleSent(store, ({ sentAt }) => sentAt! < now() - SECONDS_UNTIL_READ);
}

function settleSent(store: Store, isRead: (forwarding: Forwarding) => boolean): void {
  const copies = unread(store, humanPeer(store).id).filter((copy) => {
    const forwarding = copy.attempts > 0 ? forwardingOf(store, copy) : undefined;
    return forwarding?.sentAt !== undefined && isRead(forwarding);
  }).toArray();
  if (copies.length > 0) settle(store, copies);
}
