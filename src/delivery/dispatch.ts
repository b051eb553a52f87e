import { reportUnreadMail } from "../coordination/absence.ts";
import { closeAsk } from "../coordination/asks.ts";
import { mayWrite } from "../coordination/jobs.ts";
import { type Sender, speaksForUser } from "../identity/caller.ts";
import type { Context } from "../identity/context.ts";
import { type Ask, askOf, type AskOutcome } from "../store/asks.ts";
import { markAnswered } from "../store/inbox.ts";
import { isInboxFull, post } from "../store/mail.ts";
import {
  copiesOf,
  copyOf,
  type Destination,
  type Intent,
  isStatusChatter,
  type Message,
  type MessageKind,
  requireMessage,
  type Tag,
} from "../store/messages.ts";
import { addressedTo, notify } from "../store/notices.ts";
import { HUMAN, humanPeer, isEnded, type Peer, peerById, updatePeer } from "../store/peers.ts";
import { digestOfWords, recordProofs } from "../store/proofs.ts";
import { now, type Store } from "../store/store.ts";
import { waitsOf } from "../store/waits.ts";
import { BadCombination, UserError } from "../util/errors.ts";
import { newMessageId } from "../util/message_id.ts";
import { conditionsOf, decisionOn } from "./policy/due.ts";
import { type Decision, isGuarded } from "./policy/policy.ts";
import { requireOwnMessage, retract } from "./retraction.ts";
import { type Attempt, earlierAttempt, expectRetries, storedKey } from "./retries.ts";

/** What a tag puts before a body. */
export const TAG_PREFIXES: Record<Tag, string> = {
  fail: "🔴 FAIL: ",
  blocking: "⛔ BLOCKING: ",
  urgent: "⚠️ URGENT: ",
};

/** What a sender says of a message. */
export interface MessageInput {
  content: string;
  from_alias?: string;
  tag?: Tag;
  note?: boolean;
  deferrable?: boolean;
  reply_to?: string;
  key?: string;
  ephemeral?: boolean;
  replaces?: string;
  expires_sec?: number;
}

/** Who writes a message, and from where. */
export interface Signature {
  sender: Sender;
  branch?: string;
  isUsersWord?: boolean;
}

/** A message to send, and to whom. */
export interface Dispatch extends Signature {
  input: MessageInput;
  kind: MessageKind;
  room?: string;
  recipients: readonly Peer[];
  /** Whether a recipient is spoken to; by default all are. */
  isAddressed?: (peer: Peer) => boolean;
  intent?: Intent;
  /** How it closes the ask that it replies to; by default, as answered. */
  outcome?: AskOutcome;
  /** As a reply, it adds a hop to the chain only if its parent's writer is waiting for it. */
  countsHopIfAwaited?: boolean;
}

/** A message that is on the disk. */
export interface Sent {
  message: Message;
  body: string;
  /** Its key had been used, so nothing new was stored. */
  isDuplicate: boolean;
  /** What the wake policy says of each recipient's copy, by peer id. */
  decisions: Map<number, Decision>;
}

/** The signature of a call's mail. It may run `ps`, so call it before a write. */
export function signatureOf(context: Context, sender: Sender): Signature {
  const isPerson = sender.id !== null && sender.brokerKind === "person";
  return isPerson
    ? { sender, isUsersWord: sender.alias === HUMAN && speaksForUser(context) }
    : { sender, branch: context.branch };
}

/**
 * Stores a message for its recipients, with all that follows from it. Call it in the write that looked up the
 * recipients.
 */
export function dispatch(store: Store, request: Dispatch): Sent {
  const { sender, input, recipients } = request;
  if (input.content === "") throw new BadCombination("The message is empty: give some text to send");
  const body = `${input.tag ? TAG_PREFIXES[input.tag] : ""}${input.content}`;
  const attempt = attemptOf(request, body);
  const earlier = attempt && earlierAttempt(store, attempt);
  const message = earlier ?? postAnew(store, request, { body, key: attempt && storedKey(attempt) });
  if (attempt && !earlier) expectRetries(store, message, attempt);
  if (sender.id !== null && now() - sender.lastActiveAt > 1) updatePeer(store, sender.id, { lastActiveAt: now() });

  const decisions = new Map<number, Decision>(), copies = copiesOf(store, message);
  if (request.isUsersWord && !earlier && copies.length > 0) {
    recordProofs(store, copies, digestOfWords(store, message, body));
  }
  for (const copy of copies) {
    const peer = recipients.find(({ id }) => id === copy.peerId) ?? peerById(store, copy.peerId);
    const decision = decisionOn(copy, conditionsOf(store, peer));
    decisions.set(peer.id, decision);
    if (!earlier) reportGuard(store, peer, decision);
  }
  return { message, body, isDuplicate: earlier !== undefined, decisions };
}

/** Tells the person, once until they next type there, that a guard is keeping a session from waking. */
export function reportGuard(store: Store, peer: Peer, decision: Decision): void {
  if (!isGuarded(decision) || peer.guardReported || peer.machineId !== null || peer.alias === HUMAN) return;
  const body = `Mail no longer wakes ${peer.alias}: ${decision.reason}. Nothing is lost; a prompt there delivers it.`;
  notify(store, humanPeer(store).id, { body });
  updatePeer(store, peer.id, { guardReported: true });
}

/** Splits peers into those that can take mail and those whose inbox is full. */
export function byRoomInInbox(store: Store, peers: readonly Peer[]): { open: Peer[]; full: Peer[] } {
  const full = peers.filter(({ id }) => isInboxFull(store, id));
  return { open: peers.filter((peer) => !full.includes(peer)), full };
}

function attemptOf({ sender, input, kind, room, intent, recipients }: Dispatch, body: string): Attempt | undefined {
  const { tag, ephemeral, reply_to: replyTo } = input;
  if (input.key === undefined) return undefined;
  const key = sender.id === null ? `${sender.alias} ${input.key}` : input.key;
  const deferred = input.note || input.deferrable;
  return { key, senderId: sender.id, body, kind, room, tag, replyTo, intent, deferred, ephemeral, recipients };
}

function postAnew(store: Store, request: Dispatch, { body, key }: { body: string; key?: string }): Message {
  const { sender, input, kind, room } = request;
  const parent = input.reply_to === undefined ? undefined : requireMessage(store, input.reply_to);
  const answered = parent && sender.id !== null && copyOf(store, parent, sender.id);
  if (answered) markAnswered(store, answered);
  const ask = parent && askAnsweredBy(store, parent, request);
  if (!ask) { for (const peer of request.recipients) requireReachable(store, { sender, peer }); }
  if (ask && input.expires_sec !== undefined) {
    throw new BadCombination("An answer to an ask cannot expire, since its asker is waiting: leave out --expires");
  }
  const isFromPerson = sender.alias === HUMAN, messageId = newMessageId();
  if (input.replaces !== undefined) {
    retract(store, requireOwnMessage(store, input.replaces, sender), { replacement: messageId });
  }
  const addsHop = parent && sender.id !== null && !isFromPerson && !sender.turn.isByPerson &&
    (!request.countsHopIfAwaited || isReplyAwaited(store, parent));
  const message = post(store, {
    messageId,
    senderId: sender.id ?? undefined,
    isFromScript: sender.id === null,
    branch: request.branch,
    staleAt: input.expires_sec === undefined ? undefined : now() + input.expires_sec,
    fromAlias: sender.alias,
    kind,
    room,
    body,
    tag: input.tag,
    key,
    topic: isStatusChatter(body) ? `status ${sender.alias}` : undefined,
    replyTo: parent?.messageId,
    conversationId: parent && (parent.conversationId ?? parent.messageId),
    intent: ask ? "answer" : request.intent,
    free: isFromPerson && request.intent !== "todo",
    hop: addsHop ? parent.hop + 1 : 0,
    deferred: input.note || input.deferrable,
    ephemeral: input.ephemeral,
  }, destinationsOf(store, request));
  if (ask) closeAsk(store, ask, request.outcome ?? "acked");
  for (const recipient of kind === "direct" ? request.recipients.filter(isEnded) : []) {
    reportUnreadMail(store, recipient.id, { receipted: message.messageRow });
  }
  return message;
}

function isReplyAwaited(store: Store, { senderId, messageId, conversationId }: Message): boolean {
  return senderId !== null &&
    waitsOf(store, senderId).some((wait) =>
      wait.replyTo === messageId || wait.conversationId === (conversationId ?? messageId)
    );
}

/**
 * A holder's plain reply to the asker answers its ask too. A note only reports progress, and leaves the ask open. The
 * person closes another's ask only by naming an outcome.
 */
function askAnsweredBy(
  store: Store,
  parent: Message,
  { sender, input, kind, recipients, outcome }: Dispatch,
): Ask | undefined {
  const ask = parent.intent === "ask" ? askOf(store, parent) : undefined;
  const isAnswer = kind === "direct" && !input.note && !input.deferrable && ask?.outcome === null &&
    (ask.assigneeId === sender.id || outcome !== undefined) && ask.askerId === recipients[0]!.id;
  return isAnswer ? ask : undefined;
}

/** Refuses a job's mail to anyone outside its family. */
export function requireReachable(store: Store, { sender, peer }: { sender: Sender; peer: Peer }): void {
  if (sender.id === null || mayWrite(store, { senderId: sender.id, peerId: peer.id })) return;
  throw new UserError(
    `A job writes only to its parent and its siblings, and ${peer.alias} is neither: put it in your result`,
  );
}

/** Where a sender's message to a peer goes, and from how far it comes. */
export function destinationFor(store: Store, { sender, peer }: { sender: Sender; peer: Peer }): Destination {
  if (sender.id !== null && sender.machineId !== null) return { ...addressedTo(peer), reach: "paired" };
  const homeOf = (party: Sender): number =>
    (party.id !== null && party.brokerKind === "sessions" ? peerById(store, party.id) : party).brokerId;
  return { ...addressedTo(peer), reach: sender.alias === HUMAN || homeOf(peer) === homeOf(sender) ? "repo" : "host" };
}

function destinationsOf(store: Store, { sender, recipients, isAddressed }: Dispatch): Destination[] {
  return recipients.map((peer) => ({
    ...destinationFor(store, { sender, peer }),
    addressed: isAddressed?.(peer) ?? true,
  }));
}
