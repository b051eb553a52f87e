import { UserError } from "../util/errors.ts";
import { encodeBody, MAX_BODY_BYTES, oversizeBody } from "./bodies.ts";
import { IS_UNREAD } from "./copy_conditions.ts";
import { ring } from "./doorbell.ts";
import { recordHighWater } from "./high_water.ts";
import { endUnseen, unreadCount } from "./inbox.ts";
import {
  type Copy,
  type Destination,
  type Draft,
  insertCopy,
  insertMessage,
  type Message,
  SELECT_COPIES,
  SYSTEM,
} from "./messages.ts";
import type { Store } from "./store.ts";

/** How many unread messages one peer may have. */
export const MAX_UNREAD = 10_000;

/** Whether a peer can take no more mail until it reads some. */
export function isInboxFull(store: Store, peerId: number): boolean {
  // Counting is slow for a long inbox, so it is done only when the range of ids could hold a full inbox.
  const { oldest } = store.get<{ oldest: number | null }>(
    `SELECT min(id) AS oldest FROM copies WHERE peerId = ? AND ${IS_UNREAD}`,
    peerId,
  )!;
  return oldest !== null && store.latestCopyId() - oldest + 1 >= MAX_UNREAD && unreadCount(store, peerId) >= MAX_UNREAD;
}

/** Stores a message for each destination and, once that is on the disk, rings their doorbells. */
export function post(store: Store, draft: Draft, destinations: readonly Destination[]): Message {
  if (encodeBody(draft.body).length > MAX_BODY_BYTES) throw oversizeBody();
  return store.write(() => {
    // A notice tells how other mail has ended, so it is never refused.
    if (draft.fromAlias !== SYSTEM) { for (const to of destinations) requireCapacity(store, to); }
    const message = insertMessage(store, draft, destinations);
    for (const { peerId } of destinations) {
      if (draft.topic) replaceOutdated(store, peerId, message);
      ring(store, peerId);
    }
    if (draft.topic && destinations.length === 0) store.run("DELETE FROM messages WHERE id = ?", message.messageRow);
    const count = store.latestCopyId();
    store.afterCommit(() => {
      try {
        recordHighWater(store.path, count);
      } catch {
        // The mail is stored, so the send has succeeded.
      }
    });
    return message;
  });
}

/** Gives one more recipient a copy of a stored message. Call it inside a write. */
export function addCopy(store: Store, message: Message, to: Destination): void {
  requireCapacity(store, to);
  insertCopy(store, message, to);
  ring(store, to.peerId);
}

function requireCapacity(store: Store, { peerId, toAlias, reach }: Destination): void {
  // A paired machine has applied the limit already, and has told its sender that the mail is on its way.
  if (reach === "paired" || !isInboxFull(store, peerId)) return;
  throw new UserError(
    `${toAlias} has reached the limit of ${MAX_UNREAD} unread messages: send again once it has read some`,
  );
}

function replaceOutdated(store: Store, peerId: number, newer: Message): void {
  const outdated = store.all<Copy>(
    `${SELECT_COPIES} WHERE peerId = ? AND ${IS_UNREAD} AND leasedBy IS NULL AND messageRow != ? AND topic = ?`,
    peerId,
    newer.messageRow,
    newer.topic,
  );
  endUnseen(store, outdated, "replaced");
}
