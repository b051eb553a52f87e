import { type Dispatch, dispatch, type Sent, signatureOf } from "../../delivery/dispatch.ts";
import { requireSenderOrScript } from "../../delivery/registration.ts";
import { keepConnected } from "../../delivery/status/connector_status.ts";
import { type Forecast, noWake } from "../../delivery/status/forecast.ts";
import { agentStatus } from "../../delivery/status/status.ts";
import { reapIfDead } from "../../delivery/turn/reaper.ts";
import type { Sender } from "../../identity/caller.ts";
import { isPidFresh } from "../../identity/liveness.ts";
import { askOf } from "../../store/asks.ts";
import { requireMessage, uniqueShortId } from "../../store/messages.ts";
import { UNROUTED_SESSION_ID } from "../../store/outbox.ts";
import type { Peer } from "../../store/peers.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, present } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { requireRoom } from "../rooms/access.ts";
import { type PostReceipt, postToRoom } from "../rooms/posting.ts";
import { MESSAGE_FIELDS } from "./message_fields.ts";
import { type MessageRow, messageRow } from "./message_row.ts";
import { addressesIn, lookUp, lookUpForReply, lookUpSession } from "./recipient.ts";

/** What `send` says once a message is on the disk. */
export interface Receipt extends Omit<MessageRow, "to_alias"> {
  queued: true;
  to_alias?: string;
  target_session_id?: string;
  queued_offline?: true;
  duplicate?: true;
  delivery: { state: "delivered" | "queued_offline" | "queued"; warning?: string };
  wake: Forecast;
  /** Only for several recipients. `delivery` and `wake` above are then those of one for whom they are worst. */
  recipients?: Pick<Receipt, "to" | "delivery" | "wake">[];
}

const UNROUTED = "no machine with that host id is paired, so it waits in the outbox until `c2c relay pair` adds one";

/** Writes to one peer, to several (`ann,bob`) or to a room (`#dev`). */
export const send = operation({
  name: "send",
  description: "Send a message to another agent. It wakes the recipient if that is idle, and waits if it is offline.",
  tool: "preApproved",
  input: v.object({
    to_alias: optionalText("The recipient's alias, or a kind of agent if only one of that kind is running"),
    to_session_id: optionalText("The recipient's session id, in place of its alias"),
    ephemeral: flag("Keep no trace of the body once it has been read"),
    ...MESSAGE_FIELDS,
  }),
  run(call, input): Receipt | (PostReceipt & { room: string }) {
    if ((input.to_alias === undefined) === (input.to_session_id === undefined)) {
      throw new BadCombination("Name the recipient by its alias or by its session id, and not by both");
    }
    const sender = requireSenderOrScript(call, input.from_alias);
    const { to_alias: list, reply_to: parentId } = input;
    if (list?.startsWith("#") && !list.includes(",")) {
      if (input.ephemeral) throw new BadCombination("A room keeps its posts: write to one agent to be ephemeral");
      // A mistyped name must not make a room in which nobody would read the post.
      const room = requireRoom(call, list.slice(1)).name;
      return { ...postToRoom(call, { sender, input, room }), room };
    }
    const lookups = list === undefined
      ? [lookUpSession(call, input.to_session_id!)]
      : addressesIn(list).map((address) =>
        parentId === undefined ? lookUp(call, sender, address) : lookUpForReply(call, sender, { address, parentId })
      );
    const { to_alias, ...receipt } = sendDirect(call, lookups, { sender, input });
    return input.to_session_id ? { ...receipt, target_session_id: input.to_session_id } : { ...receipt, to_alias };
  },
});

/** Stores one message for the peers that `lookups` give inside the write: for all of them, or for none. */
export function sendDirect(
  call: Call,
  lookups: readonly (() => Peer)[],
  request: Pick<Dispatch, "sender" | "input" | "countsHopIfAwaited">,
): Receipt {
  const { store } = call, { sender } = request, signature = signatureOf(call, sender);
  const { recipients, sent } = store.write(() => {
    // All the addresses on machines that are not yet paired share one peer, so the alias counts too.
    const isSame = (one: Sender, other: Peer): boolean => one.id === other.id && one.alias === other.alias;
    const recipients = lookups.map((find) => find())
      .filter((peer, at, all) => all.findIndex((other) => isSame(peer, other)) === at);
    if (recipients.some((peer) => isSame(sender, peer))) {
      throw new UserError(`Cannot send to yourself (${sender.alias}): \`c2c list\` shows the other agents`);
    }
    if (recipients.length > 1) requireShareable(call, { ...request, recipients });
    return { recipients, sent: dispatch(store, { ...request, ...signature, kind: "direct", recipients }) };
  });
  const receipts = recipients.map((recipient) => receiptOf(call, recipient, sent));
  return receipts.length === 1 ? receipts[0]! : combined(receipts);
}

/** Refuses the messages that can have only one recipient. */
function requireShareable(
  { store }: Call,
  { sender, input, recipients }: Pick<Dispatch, "sender" | "input" | "recipients">,
): void {
  // Its body is deleted once it has been read, which on another machine may be before the next copy has arrived.
  if (input.ephemeral) throw new BadCombination("An ephemeral message has one reader: send one to each");
  if (input.reply_to === undefined || input.note || input.deferrable) return;
  const ask = askOf(store, requireMessage(store, input.reply_to));
  if (ask?.outcome === null && ask.assigneeId === sender.id && recipients.some(({ id }) => id === ask.askerId)) {
    throw new BadCombination(
      "An answer goes to its asker alone: give it with `c2c reply ID TEXT`, then tell the others",
    );
  }
}

function combined(receipts: readonly Receipt[]): Receipt {
  const worst = receipts.find(({ queued_offline }) => queued_offline) ??
    receipts.find(({ delivery }) => delivery.state !== "delivered") ?? receipts[0]!;
  const { wake } = receipts.find(({ wake }) => wake.expected === false) ??
    receipts.find(({ wake }) => !wake.expected) ?? worst;
  const recipients = receipts.map(({ to, delivery, wake }) => ({ to, delivery, wake }));
  const to = recipients.map(({ to }) => to).join(",");
  return { ...worst, to, to_alias: to, wake, recipients };
}

/** What a sender is told of a message that is on the disk. */
export function receiptOf(call: Call, recipient: Peer, { message, body, isDuplicate, decisions }: Sent): Receipt {
  const row = {
    ...messageRow({ ...message, toAlias: recipient.alias }, body),
    queued: true as const,
    ...present({ duplicate: isDuplicate || null } as { duplicate: true | null }),
  };
  if (recipient.sessionId === UNROUTED_SESSION_ID) {
    return { ...row, delivery: { state: "queued", warning: UNROUTED }, wake: noWake("unreachable", UNROUTED) };
  }
  const decision = decisions.get(recipient.id), mail = decision && { decision, hop: message.hop };
  if (recipient.machineId !== null) {
    keepConnected(call.store);
    const wake = message.deferred
      ? noWake(decision!.code, decision!.reason)
      : agentStatus(call, recipient, { mail }).wake;
    return { ...row, source: "relay", delivery: { state: "queued" }, wake };
  }
  const liveness = reapIfDead(call, recipient, { quick: isPidFresh(recipient), receipted: message.messageRow });
  const { wake } = agentStatus(call, recipient, { liveness, mail });
  if (liveness !== "dead") return { ...row, delivery: { state: "delivered" }, wake };
  const warning = `${recipient.alias} is offline; the message is kept for it`;
  return { ...row, queued_offline: true, delivery: { state: "queued_offline", warning }, wake };
}

/** As much of a message's id as its sender needs to name it. */
export function shortIdOf({ store }: Call, messageId: string): string {
  return uniqueShortId(store, messageId);
}
