import { bodyOf } from "../store/bodies.ts";
import { digestOf, keepDigest } from "../store/ephemeral.ts";
import { copiesOf, type Draft, type Message, messageByKey } from "../store/messages.ts";
import type { Peer } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import { quoted } from "../util/names.ts";

/** A message that is sent under a key. Its `replyTo` may be only the start of an id. */
export interface Attempt extends Pick<Draft, "kind" | "body" | "room" | "tag" | "replyTo" | "intent" | "deferred"> {
  key: string;
  senderId: number | null;
  ephemeral?: boolean;
  recipients: readonly Peer[];
}

/**
 * The earlier message that this attempt retries. A different message under the same key is an error, since it would
 * otherwise be dropped unnoticed.
 */
export function earlierAttempt(store: Store, attempt: Attempt): Message | undefined {
  const { senderId, key } = attempt;
  const earlier = messageByKey(store, senderId, key) ?? messageByKey(store, senderId, concealed(key));
  if (!earlier) return undefined;
  const isSame = hasSameHeader(store, earlier, attempt) && hasSameBody(store, earlier, attempt);
  if (isSame) return earlier;
  throw new UserError(
    isSame === undefined
      ? `The key ${quoted(key)} stands for an ephemeral message (${earlier.messageId}) that has been read, and c2c ` +
        "has nothing left to compare this one with. If it is a retry, the first arrived; if not, give it a new key"
      : `The key ${quoted(key)} already stands for another message (${earlier.messageId}): give this one a new key`,
  );
}

/** A key as it is stored. An ephemeral message's key is hashed, since it is the secret in the body's digest. */
export function storedKey({ key, ephemeral }: Attempt): string {
  return ephemeral ? concealed(key) : key;
}

/** Lets a retry be recognised after an ephemeral body has gone. Call it in the write that stores the message. */
export function expectRetries(store: Store, message: Message, attempt: Attempt): void {
  if (message.ephemeral) keepDigest(store, message.messageRow, digest(message, attempt));
}

function hasSameHeader(store: Store, earlier: Message, attempt: Attempt): boolean {
  const { kind, room, tag, replyTo, intent, deferred, ephemeral, recipients } = attempt;
  return earlier.kind === kind && earlier.room === (room ?? null) && earlier.tag === (tag ?? null) &&
    Boolean(earlier.deferred) === Boolean(deferred) && Boolean(earlier.ephemeral) === Boolean(ephemeral) &&
    (earlier.intent === "ask") === (intent === "ask") &&
    (replyTo === undefined ? earlier.replyTo === null : earlier.replyTo?.startsWith(replyTo) === true) &&
    // The key of an ask names its first holder, whose copy is withdrawn if the ask is passed on.
    (kind !== "direct" || intent === "ask" || intent === "todo" || wentTo(store, earlier, recipients));
}

/** Whether a message went to just these peers, or to earlier owners of the same aliases in the same brokers. */
function wentTo(store: Store, message: Message, recipients: readonly Peer[]): boolean {
  const copies = copiesOf(store, message);
  return copies.length === recipients.length &&
    recipients.every(({ id, alias, brokerId }) =>
      copies.some((copy) => copy.peerId === id || (copy.toAlias === alias && copy.brokerId === brokerId))
    );
}

/** Whether an attempt has the earlier message's body; `undefined` if both that body and its digest are gone. */
function hasSameBody(store: Store, earlier: Message, attempt: Attempt): boolean | undefined {
  const body = bodyOf(store, earlier.messageRow);
  if (body !== undefined) return body === attempt.body.toWellFormed();
  const kept = digestOf(store, earlier.messageRow);
  return kept === undefined ? undefined : kept === digest(earlier, attempt);
}

function digest({ messageId }: Message, { key, body }: Attempt): string {
  return sha256Hex(JSON.stringify([messageId, key, body]));
}

function concealed(key: string): string {
  return sha256Hex(`The key of an ephemeral message: ${key}`);
}
