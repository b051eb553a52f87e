import { MAX_ASK_SECONDS } from "../../coordination/asks.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, text } from "../fields.ts";

const MAX_KEY_LENGTH = 256;

/** The input that every way of sending shares. */
export const MESSAGE_FIELDS = {
  content: text("The message"),
  from_alias: optionalText("Your own alias, checked against your session"),
  tag: v.optional(v.pipe(v.picklist(["fail", "blocking", "urgent"]), v.description("A mark of urgency"))),
  note: flag("For information only: it waits for the recipient's next turn"),
  deferrable: flag("The same as note"),
  reply_to: optionalText("The id of the message that this answers"),
  replaces: optionalText("The id of your earlier message, which this retracts"),
  expires_sec: v.optional(
    v.pipe(
      v.number(),
      v.gtValue(0),
      v.maxValue(MAX_ASK_SECONDS),
      v.description("Drop it if it is unread after this long"),
    ),
  ),
  key: v.optional(v.pipe(
    v.string(),
    v.minLength(1),
    v.maxLength(MAX_KEY_LENGTH),
    v.description("Makes a retry safe: the same key twice is one message"),
  )),
};
