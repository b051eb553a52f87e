import { type Dispatch, dispatch, type Sent, signatureOf } from "../../delivery/dispatch.ts";
import { requireSenderOrScript } from "../../delivery/registration.ts";
import { keepConnected } from "../../delivery/status/connector_status.ts";
import { type Forecast, noWake } from "../../delivery/status/forecast.ts";
import { agentStatus } from "../../delivery/status/status.ts";
import { reapIfDead } from "../../delivery/turn/reaper.ts";
import { UNROUTED_SESSION_ID } from "../../store/outbox.ts";
import type { Peer } from "../../store/peers.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, present } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { MESSAGE_FIELDS } from "./message_fields.ts";
import { type MessageRow, messageRow } from "./message_row.ts";
import { type Addressee, lookUp, lookUpForReply, lookUpSession } from "./recipient.ts";

/** What `send` says once a message is on the disk. */
export interface Receipt extends Omit<MessageRow, "to_alias"> {
  queued: true;
  to_alias?: string;
  target_session_id?: string;
  queued_offline?: true;
  duplicate?: true;
  delivery: { state: "delivered" | "queued_offline" | "queued"; warning?: string };
  wake: Forecast;
}

const UNROUTED = "no machine with that host id is paired, so it waits in the outbox until `c2c relay pair` adds one";

/** Writes to one peer. */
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
  run(call, input): Receipt {
    if ((input.to_alias === undefined) === (input.to_session_id === undefined)) {
      throw new BadCombination("Name the recipient by its alias or by its session id, and not by both");
    }
    const sender = requireSenderOrScript(call, input.from_alias);
    const findRecipient = input.to_alias === undefined
      ? lookUpSession(call, input.to_session_id!)
      : input.reply_to === undefined
      ? lookUp(call, sender, input.to_alias)
      : lookUpForReply(call, sender, { address: input.to_alias, parentId: input.reply_to });
    const { to_alias, ...receipt } = sendDirect(call, findRecipient, { sender, input });
    return input.to_session_id ? { ...receipt, target_session_id: input.to_session_id } : { ...receipt, to_alias };
  },
});

/** Stores a message for the one peer that `findRecipient` gives inside the write. */
export function sendDirect(
  call: Call,
  findRecipient: () => Addressee,
  request: Pick<Dispatch, "sender" | "input" | "countsHopIfAwaited">,
): Receipt {
  const { store } = call, { sender } = request, signature = signatureOf(call, sender);
  const { recipient, sent } = store.write(() => {
    const { peer: recipient, isByName } = findRecipient();
    if (recipient.id === sender.id && recipient.alias === sender.alias) {
      throw new UserError(`Cannot send to yourself (${sender.alias}): \`c2c list\` shows the other agents`);
    }
    const to = { kind: "direct", recipients: [recipient], isAddressed: () => isByName } as const;
    return { recipient, sent: dispatch(store, { ...request, ...signature, ...to }) };
  });
  return receiptOf(call, recipient, sent);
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
  const liveness = reapIfDead(call, recipient, { quick: true, receipted: message.messageRow });
  const { wake } = agentStatus(call, recipient, { liveness, mail });
  if (liveness !== "dead") return { ...row, delivery: { state: "delivered" }, wake };
  const warning = `${recipient.alias} is offline; the message is kept for it`;
  return { ...row, queued_offline: true, delivery: { state: "queued_offline", warning }, wake };
}
