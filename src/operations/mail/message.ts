import { conditionsOf, decisionOn } from "../../delivery/policy/due.ts";
import { obstacleTo } from "../../delivery/status/connector_status.ts";
import { type PhoneStep, phoneStepOf } from "../../delivery/status/phone_status.ts";
import { agentStatus, isBlocked } from "../../delivery/status/status.ts";
import { isHanded, stateOf, voidMessage } from "../../store/inbox.ts";
import { type Machine, machineById } from "../../store/machines.ts";
import { copiesOf, type Copy, type Ending, isVoid, type Message, requireMessage } from "../../store/messages.ts";
import { waitingFor } from "../../store/outbox.ts";
import { peerById } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { todoOf } from "../../store/todos.ts";
import * as v from "../../util/schema.ts";
import { present, text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { describeRow, rowOf } from "../todos/rows.ts";

const ENDINGS: Record<Ending, string> = {
  seen: "the recipient has taken it",
  expired: "its time ran out, or the recipient of the post was long gone, before it was taken",
  retracted: "its sender took it back, or replaced it, before the recipient took it",
  withdrawn: "the ask was closed or went to another agent before the recipient took this",
  replaced: "a newer notice took its place before the recipient took it",
  returned: "the other machine had nobody to give it to",
};

/** How far a message has come. */
export const trace = operation({
  name: "trace",
  description: "How far a message has come for each recipient (stored, handed, seen, answered), and why no further.",
  tool: "preApproved",
  input: v.object({ message_id: text("Its id, or a unique start of that") }),
  run(call, { message_id }) {
    const message = requireMessage(call.store, message_id);
    if (!message.voidedAs && isVoid(message)) call.store.write(() => voidMessage(call.store, message, "expired"));
    const copies = copiesOf(call.store, message).map((copy) => ({
      to: copy.toAlias,
      state: stateOf(copy),
      stored_at: copy.ts,
      ...present({ handed_at: copy.handedAt, seen_at: copy.seenAt, answered_at: copy.answeredAt }),
      attempts: copy.attempts,
      ...progressOf(call, copy),
    }));
    return {
      message_id: message.messageId,
      from: message.fromAlias,
      hop: message.hop,
      ...message.voidedAs === "retracted" && { retracted: true },
      ...message.intent === "todo" && { todo: standingOf(call.store, message) },
      copies,
    };
  },
});

/** Why a copy has come no further. Mail for the person has one more step, once a phone is paired. */
function progressOf(call: Call, copy: Copy): { reason: string; phone?: PhoneStep } {
  const phone = phoneStepOf(call.store, copy);
  return { reason: phone && !copy.ending ? phone.reason : reasonFor(call, copy), ...present({ phone }) };
}

/** Where a to-do stands. It has no copy until somebody holds it. */
function standingOf(store: Store, message: Message): { state: string; summary: string } {
  const row = rowOf(store, todoOf(store, message)!);
  return { state: row.state, summary: `The to-do is ${describeRow(row)}.` };
}

function remoteReason(store: Store, { messageId }: Copy, machine: Machine): string {
  if (waitingFor(store, machine.id, messageId) === 0) {
    return `${machine.name} has stored it, and has sent no read receipt`;
  }
  const obstacle = obstacleTo(store, machine);
  return obstacle ? `it waits in the outbox. ${obstacle}` : `it is on its way to ${machine.name}`;
}

function reasonFor(call: Call, copy: Copy): string {
  if (copy.answeredAt !== null) return "the recipient has replied to it";
  const { store } = call, peer = peerById(store, copy.peerId);
  if (copy.ending === "seen" && copy.voidedAs === "retracted") return "the recipient took it before it was retracted";
  if (copy.ending === copy.voidedAs && copy.ending && peer.machineId !== null) {
    return `${ENDINGS[copy.ending]}, unless a read receipt is still on its way`;
  }
  if (copy.ending) return ENDINGS[copy.ending];
  if (peer.machineId !== null) {
    const { wake } = agentStatus(call, peer);
    const isStopped = wake.code === "failing" || wake.code === "approval";
    return remoteReason(store, copy, machineById(store, peer.machineId)) + (isStopped ? `; ${wake.reason}` : "");
  }
  const mail = { decision: decisionOn(copy, conditionsOf(store, peer)), copyId: copy.id };
  const { wake, activity, liveness } = agentStatus(call, peer, { mail });
  if (!isHanded(copy)) return wake.reason;
  const handed = "it was handed over, and is offered again unless the recipient shows that it took it";
  return isBlocked(activity) || liveness === "dead" ? `${handed}; ${wake.reason}` : handed;
}
