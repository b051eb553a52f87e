import { addressOf, isRemote } from "../../delivery/envelope.ts";
import { type Copy, SYSTEM } from "../../store/messages.ts";
import { present } from "../fields.ts";

/** A message in upstream's schema v1, with the flat keys that its plugins read. */
export interface MessageRow {
  schema_version: 1;
  type: "dm" | "room" | "system";
  message_id: string;
  ts: number;
  from: { alias: string; address?: string };
  to: string;
  content: string;
  from_alias: string;
  to_alias: string;
  source: "local" | "relay";
  /** Its sender's key is not paired with this machine, so its name proves nothing. */
  unpaired?: true;
  /** c2c has verified that the user wrote it to this reader. */
  trust?: "user";
  /** Its writer's branch, if that is not the reader's. */
  branch?: string;
  in_reply_to?: string;
  conversation_id?: string;
  /** It is an ask, which `ack` or `decline` closes under this id. */
  ask_id?: string;
  /** It is a to-do, which `todo done` finishes under this id. */
  todo_id?: string;
  delivery?: { state: string; warning?: string };
  /** It has been handed over before, with no sign that it arrived. */
  repeat?: true;
  /** `content` is only the start of the body. */
  truncated?: true;
}

/** The part of a copy that its row shows. */
export type RowFacts =
  & Partial<Pick<Copy, "reach">>
  & Pick<
    Copy,
    "messageId" | "ts" | "fromAlias" | "toAlias" | "room" | "replyTo" | "conversationId" | "intent"
  >;

/** A copy as JSON, in a delivery state or without one. */
export function messageRow(copy: RowFacts, content: string, state?: string): MessageRow {
  return {
    schema_version: 1,
    type: copy.room ? "room" : copy.fromAlias === SYSTEM ? "system" : "dm",
    message_id: copy.messageId,
    ts: copy.ts,
    from: { alias: copy.fromAlias, ...isRemote(copy) && { address: copy.fromAlias } },
    to: copy.room ?? copy.toAlias,
    content,
    from_alias: copy.fromAlias,
    to_alias: addressOf(copy),
    source: isRemote(copy) ? "relay" : "local",
    ...copy.reach === "unpaired" && { unpaired: true },
    ...present({
      in_reply_to: copy.replyTo,
      conversation_id: copy.conversationId,
      ask_id: copy.intent === "ask" ? copy.messageId : null,
      todo_id: copy.intent === "todo" ? copy.messageId : null,
      delivery: state ? { state } : null,
    }),
  };
}
