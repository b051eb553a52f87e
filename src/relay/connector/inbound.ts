import { reportAbsence } from "../../coordination/absence.ts";
import { closeAsk, openAsk, passAsk } from "../../coordination/asks.ts";
import { returnToSender } from "../../coordination/returns.ts";
import { holdersCopyOf } from "../../coordination/room_sharing.ts";
import { recordRemoteWait } from "../../coordination/waits.ts";
import { retract } from "../../delivery/retraction.ts";
import { continueAgent, peerIdOfAgent } from "../../store/agents.ts";
import { type Ask, askOf } from "../../store/asks.ts";
import { encodeBody, MAX_BODY_BYTES } from "../../store/bodies.ts";
import { hasGrant } from "../../store/grants.ts";
import { markAnswered, settle } from "../../store/inbox.ts";
import { addressThere, knownRemotePeer, type Machine, remotePeer, withoutHost } from "../../store/machines.ts";
import { addCopy, post } from "../../store/mail.ts";
import { copiesOf, type Copy, copyOf, isStatusChatter, type Message, messageById } from "../../store/messages.ts";
import { addressedTo } from "../../store/notices.ts";
import { enqueue } from "../../store/outbox.ts";
import {
  continuationOf,
  HUMAN,
  humanPeer,
  type Peer,
  peerById,
  peerBySession,
  peersNamed,
  updatePeer,
} from "../../store/peers.ts";
import { digestOfWords, recordProofs } from "../../store/proofs.ts";
import type { Store } from "../../store/store.ts";
import { sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { ADDRESSED_ITEM, ITEM, type MailItem } from "../items.ts";
import { ROOM_ITEM, type RoomItem } from "../room_items.ts";

/** What the connector leaves to the layers above it. */
export interface InboundHandlers {
  store: Store;
  isRunning(peer: Peer): boolean;
  /** Called inside the write that stores a copy. */
  onStored(message: Message, recipient: Peer): void;
  onRoomItem(handlers: InboundHandlers, machine: Machine, item: RoomItem): void;
}

/** Acts on one item from a paired machine. Call it inside the write that counts the item as received. */
export function receiveItem(handlers: InboundHandlers, machine: Machine, sent: unknown): void {
  const { store } = handlers, parsed = v.safeParse(ITEM, sent, { abortEarly: true });
  if (!parsed.success) {
    const about = v.safeParse(ROOM_ITEM, sent, { abortEarly: true });
    return about.success
      ? handlers.onRoomItem(handlers, machine, about.output)
      : refuseUnreadable(store, machine, sent);
  }
  const item = parsed.output;
  if (item.type === "mail") {
    return item.retracts ? receiveRetraction(store, machine, item) : receiveMail(handlers, machine, item);
  }
  const message = messageById(store, item.id);
  if (!message) return;
  const ask = openAskOf(store, message);
  if (item.type === "withdrawn") {
    if (ask && isOn(store, machine, ask.askerId)) closeAsk(store, ask, "withdrawn");
    return;
  }
  if (item.type === "awaited") {
    const parties = [message.senderId ?? [], copiesOf(store, message).map(({ peerId }) => peerId)].flat();
    if (!parties.some((peerId) => isOn(store, machine, peerId))) return;
    const [replyTo, conversationId] = item.scope === "reply" ? [item.id, null] : [null, item.id];
    const waiter = remotePeer(store, machine, { alias: item.by, agentId: item.agent });
    return recordRemoteWait(store, waiter, { sender: null, senderId: null, replyTo, conversationId });
  }
  const copy = copyFor(store, { message, machine, alias: item.to });
  if (!copy) return;
  if (item.type === "seen") return settle(store, [copy]);
  returnToSender(store, copy, item.reason);
}

/** Gives back whatever was meant for an agent. Any other item only reports, and can be done without. */
function refuseUnreadable(store: Store, machine: Machine, sent: unknown): void {
  if (sent === null) return;
  store.warn(`Could not read an item from ${machine.name}`);
  if (!v.is(ADDRESSED_ITEM, sent)) return;
  const reason = "the c2c there cannot read it, so upgrade c2c on both machines";
  enqueue(store, machine.id, { type: "returned", id: sent.id, to: sent.to.alias, reason });
}

/** The peer that stands for a message's writer; `undefined` for a notice. */
function writerOf(
  store: Store,
  machine: Machine,
  { alias, session, client, agents }: MailItem["from"],
): Peer | undefined {
  if (session === null) return undefined;
  const writer = remoteAgent(store, machine, { alias, agents });
  updatePeer(store, writer.id, { client, remoteSessionId: session });
  return writer;
}

/** The peer that stands for an agent of another machine. It continues those that stood for the agent's other ids. */
export function remoteAgent(
  store: Store,
  machine: Machine,
  { alias, agents }: { alias: string; agents: string[] },
): Peer {
  const writer = remotePeer(store, machine, { alias, agentId: agents[0] });
  for (const earlier of agents.flatMap((id) => knownRemotePeer(store, machine, id) ?? [])) {
    if (earlier.id !== writer.id && earlier.successorId === null) {
      continueAgent(store, { from: earlier.id, to: writer.id });
    }
  }
  return writer;
}

function receiveMail(handlers: InboundHandlers, machine: Machine, mail: MailItem): void {
  const { store } = handlers;
  const giveBack = (reason: string): void =>
    enqueue(store, machine.id, { type: "returned", id: mail.id, to: mail.to.alias, reason });
  const recipient = agentMeantBy(store, machine, mail) ??
    recipientOf(handlers, mail.to, { staysInRepository: mail.kind === "broadcast" });
  if (typeof recipient === "string") return giveBack(recipient);
  if (encodeBody(mail.body).length > MAX_BODY_BYTES) return giveBack("it is too large");
  const sender = writerOf(store, machine, mail.from);
  // The copy keeps the alias that the sender wrote to, since the receipt must quote that alias.
  const to = { ...addressedTo(recipient), toAlias: mail.to.alias, reach: "paired" as const, addressed: mail.addressed };

  let message = messageById(store, mail.id);
  if (message) {
    if (!isFrom(store, machine, message)) return giveBack("another message there has its id");
    const earlier = copyOf(store, message, recipient.id);
    if (earlier && earlier.ending !== "withdrawn") return;
    addCopy(store, message, to);
  } else {
    const parent = mail.replyTo === null ? undefined : messageById(store, mail.replyTo);
    const answered = parent && sender &&
      (copyOf(store, parent, sender.id) ?? copyByName(store, { message: parent, machine, alias: mail.from.alias }));
    if (answered) markAnswered(store, answered);
    const ask = parent && mail.answer ? openAskOf(store, parent) : undefined;
    // The remote assignee may have delegated the ask, so an answer from any agent on that machine counts.
    const isAnswer = ask?.askerId === recipient.id && isOn(store, machine, ask.assigneeId);
    const fromAlias = `${mail.from.alias}@${machine.name}`;
    message = post(store, {
      ...{ messageId: mail.id, ts: mail.ts, senderId: sender?.id, fromAlias, kind: mail.kind, body: mail.body },
      ...{ hop: mail.hop, deferred: mail.deferred, ephemeral: mail.ephemeral, free: mail.free },
      staleAt: mail.staleAt,
      branch: mail.branch,
      tag: mail.tag ?? undefined,
      replyTo: mail.replyTo ?? undefined,
      conversationId: mail.conversationId ?? undefined,
      topic: isStatusChatter(mail.body) ? `status ${fromAlias}` : undefined,
      intent: isAnswer ? "answer" : sender && mail.expiresAt !== undefined ? "ask" : undefined,
    }, [to]);
    if (isAnswer && mail.answer !== "open") closeAsk(store, ask, mail.answer!);
  }
  if (
    mail.usersWord && hasGrant(store, machine, "user") && mail.usersWord === digestOfWords(store, message, mail.body)
  ) {
    recordProofs(store, [copyOf(store, message, recipient.id)!], mail.usersWord);
  }
  if (message.intent === "ask" && sender && mail.expiresAt !== undefined) {
    const ask = openAskOf(store, message);
    const assignment = { assigneeId: recipient.id, isRunning: handlers.isRunning(recipient) };
    if (ask) passAsk(store, ask, assignment);
    else openAsk(store, message, { ...assignment, askerId: sender.id, expiresAt: mail.expiresAt });
  }
  // A sender that knew the agent's id had last heard that it was running.
  const isUnexpected = sender && mail.to.agent && message.intent !== "ask" && mail.kind === "direct";
  if (isUnexpected && !handlers.isRunning(recipient)) reportAbsence(store, recipient.id);
  handlers.onStored(message, recipient);
}

function receiveRetraction(store: Store, machine: Machine, { id, to, replyTo }: MailItem): void {
  const message = replyTo === null ? undefined : messageById(store, replyTo);
  if (message && isFrom(store, machine, message)) retract(store, message);
  enqueue(store, machine.id, { type: "seen", id, to: to.alias });
}

/** Whether a message came here from a machine. */
export function isFrom(store: Store, machine: Machine, { senderId, fromAlias }: Message): boolean {
  return senderId === null ? fromAlias.endsWith(`@${machine.name}`) : isOn(store, machine, senderId);
}

/** The agent that mail names by its id, or else as the writer of the message that it answers. */
function agentMeantBy(store: Store, machine: Machine, { to, replyTo }: MailItem): Peer | undefined {
  const id = to.agent && peerIdOfAgent(store, to.agent);
  if (id) return peerById(store, id);
  const parent = replyTo === null ? undefined : messageById(store, replyTo);
  if (!parent?.senderId || !sameAlias(parent.fromAlias, to.alias)) return undefined;
  const writer = peerById(store, parent.senderId);
  const wentThere = copiesOf(store, parent).some(({ peerId }) => isOn(store, machine, peerId));
  return wentThere && writer.machineId === null ? writer : undefined;
}

/**
 * The local peer that a remote sender means, or the reason why there is none. A broadcast never goes to a peer with the
 * same alias in another repository.
 */
export function recipientOf(
  { store, isRunning }: InboundHandlers,
  { alias, session }: Pick<MailItem["to"], "alias" | "session">,
  { staysInRepository = false } = {},
): Peer | string {
  if (sameAlias(alias, HUMAN)) return humanPeer(store);
  const known = session === null ? undefined : peerBySession(store, session);
  const meant = known?.machineId === null ? continuationOf(store, known.id) : undefined;
  const named = peersNamed(store, alias).filter(({ brokerId }) => !staysInRepository || brokerId === meant?.brokerId);
  const namesakes = [...new Set(named.map(({ id }) => id))].map((id) => peerById(store, id));
  if (namesakes.length === 1) return namesakes[0]!;
  if (namesakes.length === 0) return meant?.listed ? meant : "nobody there has that alias";
  const running = namesakes.filter(isRunning);
  const candidates = running.length > 0 ? running : namesakes;
  return candidates.find(({ id }) => id === meant?.id) ??
    (candidates.length === 1 ? candidates[0]! : "several agents there have that alias");
}

/** Finds the copy sent to `alias` on `machine`. A machine may report only on the copies that were sent to it. */
function copyFor(
  store: Store,
  { message, machine, alias }: { message: Message; machine: Machine; alias: string },
): Copy | undefined {
  // Until its holder has placed a post, that has no other copy to report on.
  const unplaced = holdersCopyOf(store, message);
  if (unplaced?.ending === null) return isOn(store, machine, unplaced.peerId) ? unplaced : undefined;
  const nameOf = ({ toAlias, room }: Copy): string =>
    room === null ? withoutHost(toAlias) : addressThere(machine, toAlias);
  return copiesOf(store, message).findLast((copy) =>
    sameAlias(nameOf(copy), alias) && isOn(store, machine, copy.peerId)
  );
}

/** {@link copyFor}, unless that went to an agent known by its id, which is then not the one that has replied. */
function copyByName(store: Store, address: { message: Message; machine: Machine; alias: string }): Copy | undefined {
  const copy = copyFor(store, address);
  return copy && peerById(store, copy.peerId).remoteAgentId === null ? copy : undefined;
}

function isOn(store: Store, machine: Machine, peerId: number): boolean {
  return peerById(store, peerId).machineId === machine.id;
}

function openAskOf(store: Store, message: Message): Ask | undefined {
  const ask = message.intent === "ask" ? askOf(store, message) : undefined;
  return ask?.outcome === null ? ask : undefined;
}
