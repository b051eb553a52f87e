import { requireOwnMessage, retract } from "../../delivery/retraction.ts";
import { keepConnected } from "../../delivery/status/connector_status.ts";
import { whyNoReply } from "../../delivery/viewpoint.ts";
import { callerKind, type Sender } from "../../identity/caller.ts";
import { askOf, type AskOutcome } from "../../store/asks.ts";
import { brokerById } from "../../store/brokers.ts";
import { copiesOf, requireMessage } from "../../store/messages.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { hasStanding } from "../../store/rooms.ts";
import { roomsWithPost } from "../../store/shared_rooms.ts";
import { type Todo, todoOf } from "../../store/todos.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { flag, present, text } from "../fields.ts";
import { operation, perform } from "../operation.ts";
import { type PostReceipt, postToRoom } from "../rooms/posting.ts";
import type { TodoReceipt } from "../todos/closing.ts";
import { MESSAGE_FIELDS } from "./message_fields.ts";
import { partyTo } from "./party.ts";
import { lookUpForReply } from "./recipient.ts";
import { type Receipt, sendDirect } from "./send.ts";

/** What a reply's writer is told: a receipt, with the ask's `outcome` if it closed one, or the receipt of a post. */
export type ReplyReceipt = (Receipt & { outcome?: AskOutcome }) | (PostReceipt & { room: string });

const { reply_to: _, ...REPLY_FIELDS } = MESSAGE_FIELDS;

/** Answers any message in the way that fits it. */
export const reply = operation({
  name: "reply",
  description: "Answer a message by its id. That closes an ask, and answers a room post in its room.",
  tool: "preApproved",
  input: v.object({
    id: text("The message's id"),
    ephemeral: flag("Keep no trace of the body once it has been read"),
    ...REPLY_FIELDS,
  }),
  run(call, { id, ...fields }): ReplyReceipt | Promise<TodoReceipt> {
    const { store } = call;
    const parent = requireMessage(store, id), { messageId, room } = parent, copies = copiesOf(store, parent);
    const sender = partyTo(call, parent, fields.from_alias), isOwn = parent.senderId === sender.id;
    if (!isOwn && sender.brokerKind !== "person" && !copies.some(({ peerId }) => peerId === sender.id)) {
      throw new UserError(`Message ${messageId} is neither to nor from ${sender.alias}: write with \`c2c send\``);
    }
    const todo = parent.intent === "todo" ? todoOf(store, parent)! : undefined;
    if (todo && !fields.note && !fields.deferrable && meansToFinish(todo, sender)) {
      if (fields.ephemeral) throw new BadCombination("The result of a to-do is kept: leave out --ephemeral");
      return import("../todos/closing.ts").then(({ doneTodo }) =>
        perform(call, doneTodo, { id, content: fields.content })
      );
    }
    if (todo && isOwn && todo.assigneeId === null) {
      throw new UserError(`Nobody holds the to-do ${messageId}: to change it, retract it and add another`);
    }
    const obstacle = whyNoReply(parent);
    if (obstacle) {
      throw new UserError(
        `Nobody would get a reply to ${messageId}, since ${obstacle}. \`c2c send\` writes to an agent`,
      );
    }
    const request = { sender, input: { ...fields, reply_to: messageId }, countsHopIfAwaited: true };

    if (room !== null) {
      if (fields.ephemeral) throw new BadCombination("A room keeps its posts: write to one agent to be ephemeral");
      const writer = parent.senderId === null ? [] : [peerById(store, parent.senderId)];
      // Another machine's room has a mirror in each repository that has members.
      const rooms = roomsWithPost(store, parent);
      const own = rooms.filter((room) => hasStanding(store, room, { standing: "member", alias: sender.alias }));
      const home = [...own, ...rooms, ...copies, ...writer].map(({ brokerId }) => brokerById(store, brokerId))
        .find(({ kind }) => kind !== "person" && kind !== "relay");
      const inRoom = home && home.id !== call.broker.id ? call.fork({ root: home.root }) : call;
      return { ...postToRoom(inRoom, { ...request, room, addressesId: parent.senderId }), room };
    }
    if (isOwn && parent.kind === "broadcast") {
      throw new UserError(`Message ${messageId} is your own broadcast: add to it with \`c2c send-all\``);
    }
    // A reply to one's own message follows it to its recipients, or to the present holder of an ask.
    const followed = parent.intent === "ask" || todo ? copies.slice(-1) : copies;
    const addresses = isOwn ? followed.map(({ toAlias }) => toAlias) : [parent.fromAlias];
    const wasOpen = askOf(store, parent)?.outcome === null;
    const lookups = addresses.map((address) => lookUpForReply(call, sender, { address, parentId: messageId }));
    const receipt = sendDirect(call, lookups, request);
    return { ...receipt, ...present({ outcome: wasOpen ? askOf(store, parent)!.outcome : null }) };
  },
});

/** Whether a peer's reply to a to-do is an attempt to finish it, and not a word to its holder or about finished work. */
function meansToFinish({ state, assigneeId, askerId }: Todo, peer: Peer): boolean {
  if (assigneeId === peer.id) return state === "held" || state === "human" || state === "cancelled";
  return askerId !== peer.id && peer.brokerKind !== "person";
}

/** Takes a message back. */
export const retractMessage = operation({
  name: "retract",
  description: "Take back a message or an ask of yours. It is never shown if unread, and whoever has read it is told.",
  tool: "preApproved",
  input: v.object({ id: text("The message's id") }),
  run(call, { id }) {
    const { store } = call;
    const message = requireMessage(store, id), isScripts = message.isFromScript && callerKind(call) === "script";
    const sender: Sender = isScripts
      ? { id: null, alias: message.fromAlias, brokerId: call.broker.id }
      : partyTo(call, message);
    const copies = store.write(() => retract(store, requireOwnMessage(store, message.messageId, sender)));
    if (copies.some(({ outcome }) => outcome === "sent")) keepConnected(store);
    return { ok: true, message_id: message.messageId, copies };
  },
});
