import { dueMail } from "../../delivery/policy/due.ts";
import { watchInbox } from "../../delivery/receiver/inbox_watch.ts";
import { take } from "../../delivery/take.ts";
import { asksHeldBy, excerptOf } from "../../store/asks.ts";
import { available } from "../../store/inbox.ts";
import type { Copy } from "../../store/messages.ts";
import { continuationOf, type Peer, peerById } from "../../store/peers.ts";
import { now, type Store } from "../../store/store.ts";
import { fulfils, type WaitFilters } from "../../store/waits.ts";
import { timeoutSignal } from "../../util/wait.ts";
import { readerOf, rowsOf } from "../mail/inbox.ts";
import type { MessageRow } from "../mail/message_row.ts";
import type { Reader } from "../mail/reader.ts";
import type { Call } from "../operation.ts";

/** The longest that a call blocks. A client may move a tool call to the background at 120 s. */
export const MAX_BLOCK_SECONDS = 110;

/** An ask that has come for a blocked caller. It stays unread, and arrives as any mail does. */
export interface IncomingAsk {
  ask_id: string;
  from_alias: string;
  /** The start of its text. */
  content: string;
}

/** What to block for, and until when. */
export interface Block {
  filters: WaitFilters;
  deadline: number;
  reader: Reader;
  /** Whether there is no more point in waiting. */
  isOver?: () => boolean;
  onTick?: () => unknown;
}

/** When a call that asks to block for `seconds` is to return. */
export function deadlineOf({ options }: Call, seconds: number = MAX_BLOCK_SECONDS): number {
  return now() + Math.min(seconds, options.maxBlockSeconds ?? MAX_BLOCK_SECONDS);
}

/**
 * Takes the first message that fits, waiting for it until the deadline. It is settled with the reply. The wait also
 * ends when the caller is itself asked, since that asker may be blocked on the caller in turn.
 */
export async function blockFor(
  call: Call,
  peer: Peer,
  block: Block,
): Promise<{ match?: MessageRow; asked?: IncomingAsk }> {
  const { filters, deadline, reader } = block, { store } = call;
  const copies = (): Iterable<Copy> => {
    const senderId = filters.senderId && continuationOf(store, filters.senderId).id; // It may restart meanwhile.
    return available(store, peer.id).filter((copy) => fulfils(copy, { ...filters, senderId })).take(1);
  };
  const look = (): MessageRow | undefined =>
    rowsOf(call, take(call, peer, { ...readerOf(call, reader), copies }), "delivered")[0];
  let match = look();
  if (match || deadline <= now()) return { match };
  const signal = timeoutSignal((deadline - now()) * 1000 + 1, call.signal);
  for await (const { trigger } of watchInbox(store, peer, { signal })) {
    if (trigger === "tick") block.onTick?.();
    if ((match = look()) || block.isOver?.()) break;
    const asked = incomingAsk(store, peer);
    if (asked) return { asked };
  }
  return { match };
}

/** The oldest open ask that a peer has yet to be given, unless its policy holds that back. */
export function incomingAsk(store: Store, { id }: Peer): IncomingAsk | undefined {
  const open = new Set(asksHeldBy(store, id).map(({ messageRow }) => messageRow));
  if (open.size === 0) return undefined;
  const copy = dueMail(store, peerById(store, id), "turn").find(({ messageRow }) => open.has(messageRow));
  return copy && { ask_id: copy.messageId, from_alias: copy.fromAlias, content: excerptOf(store, copy) };
}
