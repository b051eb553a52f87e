import { reportUnreadMail } from "../coordination/absence.ts";
import { closeAsk } from "../coordination/asks.ts";
import { mayWrite } from "../coordination/jobs.ts";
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
import { now, type Store } from "../store/store.ts";
import { BadCombination, UserError } from "../util/errors.ts";
import { conditionsOf, decisionOn } from "./policy/due.ts";
import { type Decision, isGuarded } from "./policy/policy.ts";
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
}

/** A message to send, and to whom. */
export interface Dispatch {
  sender: Peer;
  input: MessageInput;
  kind: MessageKind;
  room?: string;
  recipients: readonly Peer[];
  /** Whether a recipient is spoken to; by default all are. */
  isAddressed?: (peer: Peer) => boolean;
  intent?: Intent;
  /** How it closes the ask that it replies to; by default, as answered. */
  outcome?: AskOutcome;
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
  if (now() - sender.lastActiveAt > 1) updatePeer(store, sender.id, { lastActiveAt: now() });

  const decisions = new Map<number, Decision>();
  for (const copy of copiesOf(store, message)) {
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
  const { key, tag, ephemeral, reply_to: replyTo } = input;
  if (key === undefined) return undefined;
  const deferred = input.note || input.deferrable;
  return { key, senderId: sender.id, body, kind, room, tag, replyTo, intent, deferred, ephemeral, recipients };
}

function postAnew(store: Store, request: Dispatch, { body, key }: { body: string; key?: string }): Message {
  const { sender, input, kind, room } = request;
  const parent = input.reply_to === undefined ? undefined : requireMessage(store, input.reply_to);
  const answered = parent && copyOf(store, parent, sender.id);
  if (answered) markAnswered(store, answered);
  const ask = parent && askAnsweredBy(store, parent, request);
  if (!ask) { for (const peer of request.recipients) requireReachable(store, { sender, peer }); }
  const isFromPerson = sender.alias === HUMAN;
  const message = post(store, {
    senderId: sender.id,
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
    free: isFromPerson,
    hop: parent && !isFromPerson && !sender.turn.isByPerson ? parent.hop + 1 : 0,
    deferred: input.note || input.deferrable,
    ephemeral: input.ephemeral,
  }, destinationsOf(store, request));
  if (ask) closeAsk(store, ask, request.outcome ?? "acked");
  const [recipient] = request.recipients;
  if (kind === "direct" && isEnded(recipient!)) {
    reportUnreadMail(store, recipient!.id, { receipted: message.messageRow });
  }
  return message;
}

/** A holder's plain reply to the asker answers its ask too. A note only reports progress, and leaves the ask open. */
function askAnsweredBy(store: Store, parent: Message, { sender, input, kind, recipients }: Dispatch): Ask | undefined {
  const ask = parent.intent === "ask" ? askOf(store, parent) : undefined;
  const isAnswer = kind === "direct" && !input.note && !input.deferrable && ask?.outcome === null &&
    ask.assigneeId === sender.id && ask.askerId === recipients[0]!.id;
  return isAnswer ? ask : undefined;
}

/** Refuses a job's mail to anyone outside its family. */
export function requireReachable(store: Store, { sender, peer }: { sender: Peer; peer: Peer }): void {
  if (mayWrite(store, { senderId: sender.id, peerId: peer.id })) return;
  throw new UserError(
    `A job writes only to its parent and its siblings, and ${peer.alias} is neither: put it in your result`,
  );
}

/** Where a sender's message to a peer goes, and from how far it comes. */
export function destinationFor(store: Store, { sender, peer }: { sender: Peer; peer: Peer }): Destination {
  if (sender.machineId !== null) return { ...addressedTo(peer), reach: "paired" };
  const homeOf = (peer: Peer): number => (peer.brokerKind === "sessions" ? peerById(store, peer.id) : peer).brokerId;
  return { ...addressedTo(peer), reach: sender.alias === HUMAN || homeOf(peer) === homeOf(sender) ? "repo" : "host" };
}

function destinationsOf(store: Store, { sender, recipients, isAddressed }: Dispatch): Destination[] {
  return recipients.map((peer) => ({
    ...destinationFor(store, { sender, peer }),
    addressed: isAddressed?.(peer) ?? true,
  }));
}
