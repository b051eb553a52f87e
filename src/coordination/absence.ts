// What those who wrote to an agent are told when it has ended.
import { seemsEnded } from "../identity/liveness.ts";
import { unreadDirectMail } from "../store/inbox.ts";
import type { Copy } from "../store/messages.ts";
import { notify } from "../store/notices.ts";
import { type Peer, peerById, updatePeer } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { reportOpenAsks } from "./asks.ts";

const MOST_IDS_NAMED = 5;

/** Tells a peer's askers, and the senders of its unread mail, that it has ended. Each hears once of each message. */
export function reportAbsence(store: Store, peerId: number, options: { receipted?: number } = {}): void {
  reportOpenAsks(store, peerId);
  reportUnreadMail(store, peerId, options);
}

/** The part of {@link reportAbsence} that is not about asks. The message in `receipted` gets a receipt that says it. */
export function reportUnreadMail(store: Store, peerId: number, { receipted }: { receipted?: number }): void {
  const peer = peerById(store, peerId);
  const unread = unreadDirectMail(store, { peerId, after: peer.unreadToldThrough });
  if (unread.length === 0) return;
  updatePeer(store, peerId, { unreadToldThrough: unread.at(-1)!.id });
  const untold = unread.filter(({ messageRow, intent }) =>
    messageRow !== receipted && intent !== "ask" && intent !== "todo" && intent !== "result"
  );
  for (const copies of Map.groupBy(untold, ({ senderId }) => senderId).values()) tellSender(store, peer, copies);
}

/** Tells the one sender of some copies that their recipient has ended. It is woken unless it expected nothing back. */
function tellSender(store: Store, { alias }: Peer, copies: readonly Copy[]): void {
  const ids = copies.slice(-MOST_IDS_NAMED).map(({ messageId }) => messageId),
    sender = peerById(store, copies[0]!.senderId!);
  const what = copies.length === 1 ? "your message" : `${copies.length} of your messages, lately`;
  const body = `${alias} has ended without reading ${what} ${
    ids.join(" ")
  }. Its mail is kept, in case it starts again.`;
  const canWait = seemsEnded(store, sender) || copies.every(({ deferred, intent }) => deferred || intent === "answer");
  notify(store, sender.id, { body, replyTo: ids.at(-1), ...canWait ? { deferred: true } : { intent: "answer" } });
}
