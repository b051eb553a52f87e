import { settle, unread } from "../store/inbox.ts";
import { humanPeer } from "../store/peers.ts";
import { forwardingOf } from "../store/phone.ts";
import type { Store } from "../store/store.ts";

/**
 * Marks as read the mail that the chat shows whole above a message that the person has written there. Telegram gives a
 * bot no other evidence of what has been read.
 */
export function settleAbove(store: Store, chatMessageId: number): void {
  const copies = unread(store, humanPeer(store).id).filter((copy) => {
    const forwarding = copy.attempts > 0 ? forwardingOf(store, copy) : undefined;
    return forwarding?.sentAt !== undefined && !forwarding.isCut && forwarding.lastChatId! < chatMessageId;
  }).toArray();
  if (copies.length > 0) settle(store, copies);
}
