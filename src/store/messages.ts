import { UserError } from "../util/errors.ts";
import { newMessageId, shortId } from "../util/message_id.ts";
import { encodeBody } from "./bodies.ts";
import { keepEphemeral } from "./ephemeral.ts";
import { enqueue } from "./outbox.ts";
import { now, type SqlBool, type Store } from "./store.ts";

/** The sender of c2c's own notices. */
export const SYSTEM = "c2c-system";

/** How a message was sent. */
export type MessageKind = "direct" | "broadcast" | "room";

/** A mark of urgency, which also prefixes the body. */
export type Tag = "fail" | "blocking" | "urgent";

/** What a message is for, beyond its words. Its recipient is waiting for an ask's `answer` or a job's `result`. */
export type Intent = "ask" | "todo" | "answer" | "result" | "reminder" | "retraction" | "conflict";

/** How far away a sender is, nearest first. */
export type Reach = "repo" | "host" | "paired" | "unpaired";

/**
 * How a copy left its inbox. An ask is `withdrawn` when it goes to another agent, and so is a reminder of it. Status
 * chatter is `replaced` by newer. Another machine that has nobody for a message has `returned` it.
 */
export type Ending = "seen" | "expired" | "retracted" | "withdrawn" | "replaced" | "returned";

/** A message, without its body. */
export interface Message {
  messageRow: number;
  messageId: string;
  ts: number;
  senderId: number | null;
  fromAlias: string;
  kind: MessageKind;
  room: string | null;
  tag: Tag | null;
  /** Set on status chatter and room notices: a newer message on the same topic replaces an unread one. */
  topic: string | null;
  replyTo: string | null;
  /** The id of the first message in its chain of replies; `null` for the first message itself. */
  conversationId: string | null;
  intent: Intent | null;
  /** Waking for it spends no budget. */
  free: SqlBool;
  hop: number;
  /** Sent as a note or as deferrable. */
  deferred: SqlBool;
  ephemeral: SqlBool;
  bytes: number;
  /** The git branch that its writer was on. */
  branch: string | null;
  /** It was sent with `--as`, so nobody takes an answer. */
  isFromScript: SqlBool;
  /** When its unread copies expire. An ask has its time in `asks`. */
  staleAt: number | null;
  /** Why it is no longer to be shown to those who have not seen it. */
  voidedAs: "retracted" | "expired" | null;
}

/** One recipient's copy of a message. */
export interface Copy extends Message {
  id: number;
  peerId: number;
  brokerId: number;
  toAlias: string;
  senderClient: string | null;
  reach: Reach;
  /** It names this recipient, or is a broadcast or a tagged post. */
  addressed: SqlBool;
  /** Who holds the lease. `history` is for mail that is free again, but whose text the agent's client has kept. */
  leasedBy: "agent" | "command" | "history" | null;
  /** How often it has been handed over. */
  attempts: number;
  /** An ephemeral body of which only the start was shown, so it is kept for `c2c read`. */
  previewed: SqlBool;
  /** When it reached this inbox, which for an ask that was passed on is later than its `ts`. */
  addedAt: number;
  handedAt: number | null;
  /** How it ended; `null` while it is unread. */
  ending: Ending | null;
  seenAt: number | null;
  answeredAt: number | null;
}

/** A message to store. */
export interface Draft {
  fromAlias: string;
  kind: MessageKind;
  body: string;
  senderId?: number;
  room?: string;
  tag?: Tag;
  topic?: string;
  key?: string;
  replyTo?: string;
  conversationId?: string;
  intent?: Intent;
  free?: boolean;
  hop?: number;
  deferred?: boolean;
  ephemeral?: boolean;
  branch?: string;
  isFromScript?: boolean;
  staleAt?: number;
  /** Imported mail brings its own id and time, and a schedule its own id. */
  messageId?: string;
  ts?: number;
}

/** Where one copy goes. */
export interface Destination {
  peerId: number;
  brokerId: number;
  toAlias: string;
  reach: Reach;
  addressed: boolean;
  /** The machine that the recipient is on, if not this one. */
  machineId?: number | null;
  /** Set only for imported history, which is stored as already seen. */
  seenAt?: number;
}

const MESSAGE_COLUMNS = "messageId, ts, senderId, fromAlias, kind, room, tag, topic, replyTo, hop, deferred, " +
  "ephemeral, bytes, conversationId, intent, free, branch, isFromScript, staleAt, voidedAs";

/** The start of a query for {@link Copy} rows. */
export const SELECT_COPIES = `SELECT copies.id, messageRow, peerId, brokerId, toAlias, reach, addressed, leasedBy,
    attempts, previewed, handedAt, ending, iif(ending = 'seen', endedAt, NULL) AS seenAt, answeredAt,
    coalesce(addedAt, ts) AS addedAt, ${MESSAGE_COLUMNS}, (SELECT client FROM peers WHERE id = senderId) AS senderClient
  FROM copies CROSS JOIN messages ON messages.id = messageRow`;

const SELECT_MESSAGES = `SELECT id AS messageRow, ${MESSAGE_COLUMNS} FROM messages`;

/** Whether a body is the line with which one of upstream's plugins tells everyone that it is idle or working. */
export function isStatusChatter(body: string): boolean {
  return /^<c2c event="status"[^<>]*\/>$/.test(body);
}

/** Adds a message and its copies to the current write. It checks no limit and rings no doorbell. */
export function insertMessage(store: Store, draft: Draft, destinations: readonly Destination[]): Message {
  const body = encodeBody(draft.body);
  const facts = {
    messageId: draft.messageId ?? newMessageId(),
    ts: draft.ts ?? nextTimestamp(store),
    senderId: draft.senderId ?? null,
    fromAlias: draft.fromAlias,
    kind: draft.kind,
    room: draft.room ?? null,
    tag: draft.tag ?? null,
    topic: draft.topic ?? null,
    replyTo: draft.replyTo ?? null,
    hop: draft.hop ?? 0,
    deferred: (draft.deferred ? 1 : 0) as SqlBool,
    ephemeral: (draft.ephemeral ? 1 : 0) as SqlBool,
    bytes: body.length,
    conversationId: draft.conversationId ?? null,
    intent: draft.intent ?? null,
    free: (draft.free ? 1 : 0) as SqlBool,
    branch: draft.branch ?? null,
    isFromScript: (draft.isFromScript ? 1 : 0) as SqlBool,
    staleAt: draft.staleAt ?? null,
    voidedAs: null,
  };
  const id = store.insert("messages", { ...facts, key: draft.key, body: draft.ephemeral ? null : body });
  if (draft.ephemeral) keepEphemeral(store, id, body);
  for (const to of destinations) insertCopy(store, { messageRow: id, ...facts }, to);
  return { messageRow: id, ...facts };
}

/** Adds one recipient's copy to the current write. It checks no limit and rings no doorbell. */
export function insertCopy(store: Store, { messageRow, messageId, room }: Message, to: Destination): void {
  const { peerId, brokerId, toAlias, reach, addressed, seenAt } = to;
  const ending = seenAt === undefined ? null : "seen";
  const row = { messageRow, peerId, brokerId, toAlias, reach, addressed, ending, endedAt: seenAt };
  store.insert("copies", { ...row, addedAt: now() });
  // A post crosses once for all of a machine's members, so its room queues it.
  if (to.machineId && room === null) {
    enqueue(store, to.machineId, { type: "mail", id: messageId, peerId, toAlias, addressed: to.addressed });
  }
}

/** A plugin of upstream's takes equal bodies and times for one message, so two in a millisecond are set apart. */
function nextTimestamp(store: Store): number {
  const time = now();
  const latest = store.get<{ ts: number }>("SELECT ts FROM messages ORDER BY id DESC LIMIT 1")?.ts ?? 0;
  return latest >= time && latest < time + 1 ? latest + 1e-6 : time;
}

/** The message with exactly this id. */
export function messageById(store: Store, messageId: string): Message | undefined {
  return store.get<Message>(`${SELECT_MESSAGES} WHERE messageId = ?`, messageId);
}

/** The one message whose id is, or starts with, `prefix`. */
export function requireMessage(store: Store, prefix: string): Message {
  const [first, second] = messagesStartingWith(store, prefix);
  if (!first) {
    const forName = /^[\da-f-]*$/.test(prefix) ? "" : ", and `c2c send TO TEXT` writes to an agent by its name";
    throw new UserError(
      `No message has the id "${prefix}": \`c2c history --json\` shows the ids of your mail${forName}`,
    );
  }
  if (!second || first.messageId === prefix) return first;
  throw new UserError(`Several ids start with "${prefix}" (${first.messageId}, ${second.messageId}): give more of it`);
}

/** The message that a sender already sent under a key. Scripts have no id, and share `null`. */
export function messageByKey(store: Store, senderId: number | null, key: string): Message | undefined {
  return store.get<Message>(`${SELECT_MESSAGES} WHERE senderId IS ? AND key = ?`, senderId, key);
}

/** The start of an id that no other message here shares. Every command takes it for the whole. */
export function uniqueShortId(store: Store, messageId: string): string {
  const start = shortId(messageId);
  const sql = "SELECT 1 FROM messages WHERE messageId > ? AND messageId < ? AND messageId != ?";
  return store.get(sql, start, `${start}\u{10ffff}`, messageId) ? messageId : start;
}

/** The one message that an id or its start names, if there is one. */
export function findMessage(store: Store, prefix: string): Message | undefined {
  const [first, second] = messagesStartingWith(store, prefix);
  return !second || first!.messageId === prefix ? first : undefined;
}

function messagesStartingWith(store: Store, prefix: string): Message[] {
  const sql = `${SELECT_MESSAGES} WHERE messageId >= ? AND messageId < ? ORDER BY messageId LIMIT 2`;
  return prefix === "" ? [] : store.all<Message>(sql, prefix, `${prefix}\u{10ffff}`);
}

/** Whether a message has been retracted, or its time has run out, even if no timer has noticed that yet. */
export function isVoid({ voidedAs, staleAt }: Message): boolean {
  return voidedAs !== null || (staleAt !== null && staleAt <= now());
}

/** The messages whose time has run out, and which have yet to be marked so. */
export function staleMessages(store: Store): Message[] {
  return store.all<Message>(`${SELECT_MESSAGES} WHERE staleAt <= ? AND voidedAs IS NULL`, now());
}

/** The stored key, which is `key`, a blank and an alias, of the ask that a sender first put to a peer under `key`. */
export function keyOfAsk(
  store: Store,
  { senderId, key, peerId }: { senderId: number; key: string; peerId: number },
): string | undefined {
  return store.get<{ key: string }>(
    `SELECT key FROM messages WHERE senderId = ?1 AND key > ?2 || ' ' AND key < ?2 || '!' AND intent = 'ask'
       AND instr(substr(key, length(?2) + 2), ' ') = 0
       AND (SELECT peerId FROM copies WHERE messageRow = messages.id ORDER BY copies.id LIMIT 1) = ?3`,
    senderId,
    key,
    peerId,
  )?.key;
}

/** Every recipient's copy of a message. */
export function copiesOf(store: Store, message: Message): Copy[] {
  return store.all<Copy>(`${SELECT_COPIES} WHERE messageRow = ? ORDER BY copies.id`, message.messageRow);
}

/** A peer's copy of a message. An ask that was withdrawn from a peer may have come back to it, as a newer copy. */
export function copyOf(store: Store, message: Message, peerId: number): Copy | undefined {
  return copiesOf(store, message).findLast((copy) => copy.peerId === peerId);
}

/** The next copies stored after `id`, for anyone and in any state. */
export function copiesAfter(store: Store, id: number): Copy[] {
  return store.all<Copy>(`${SELECT_COPIES} WHERE copies.id > ? ORDER BY copies.id LIMIT 500`, id);
}

/** How many messages a peer has sent, and how many it has taken. */
export function trafficOf(store: Store, peerId: number): { sent: number; received: number } {
  return store.get(
    `SELECT (SELECT count(*) FROM messages WHERE senderId = ?1 AND topic IS NULL) AS sent,
       (SELECT count(*) FROM copies CROSS JOIN messages ON messages.id = messageRow
        WHERE peerId = ?1 AND ending = 'seen' AND topic IS NULL) AS received`,
    peerId,
  )!;
}

/** Whether one peer has ever had a message from another. */
export function hasWritten(store: Store, { senderId, peerId }: { senderId: number; peerId: number }): boolean {
  const sql = "SELECT 1 FROM messages CROSS JOIN copies ON messages.id = messageRow WHERE senderId = ? AND peerId = ?";
  return store.get(`${sql} LIMIT 1`, senderId, peerId) !== undefined;
}
