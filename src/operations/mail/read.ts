import { outputSize } from "../../delivery/output_limit.ts";
import { type Page, pageOf } from "../../delivery/page.ts";
import { afterDelivery } from "../../delivery/reply.ts";
import { findCaller } from "../../identity/caller.ts";
import { bodyOf, encodeBody } from "../../store/bodies.ts";
import { bytesShown, forgetEphemeral, recordShown } from "../../store/ephemeral.ts";
import { settle } from "../../store/inbox.ts";
import { copiesOf, type Copy, isVoid, type Message, requireMessage } from "../../store/messages.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { escapeUntrusted } from "../../util/escape.ts";
import * as v from "../../util/schema.ts";
import { count, text } from "../fields.ts";
import { operation } from "../operation.ts";
import { type MessageRow, messageRow } from "./message_row.ts";
import { longestJson, MAX_POLL_CHARACTERS, READER_FIELDS } from "./reader.ts";

/** A message, or one page of it. */
export interface ReadResult extends MessageRow {
  /** Where the next page starts. */
  next_offset?: number;
  /** How to get the next page, in words. */
  next?: string;
}

// Room for `truncated`, `next_offset` and `next`, apart from the id in it.
const FOOTER_SIZE = 200;

/** One message, in pages if its reader has a limit. */
export const read = operation({
  name: "read",
  description: "The body of one message, in pages if it is long. If it is yours and unread, that marks it read.",
  tool: "preApproved",
  input: v.object({
    message_id: text("Its id, or a unique start of that"),
    offset: count("The next_offset of the page before", 0),
    ...READER_FIELDS,
  }),
  run(call, { message_id, offset, max_chars, max_ephemeral_chars, as_text }): ReadResult {
    const { store } = call;
    const caller = findCaller(call);
    const message = requireMessage(store, message_id), id = message.messageId;
    const copies = copiesOf(store, message);
    const own = copies.findLast(({ peerId }) => peerId === caller?.id);
    if (caller && !own && message.senderId !== caller.id && caller.brokerKind !== "person") {
      throw new UserError(`Message ${id} is neither to nor from ${caller.alias}: ask its sender for it`);
    }
    if (own && isVoid(message) && own.attempts === 0 && own.ending !== "seen") {
      throw new UserError(
        `Message ${id} ${message.voidedAs === "retracted" ? "was retracted" : "has expired"}: leave it be`,
      );
    }
    const body = requireBody(store, message, offset);
    const rowOf = ({ text }: Page): MessageRow =>
      messageRow(own ?? copies[0] ?? { ...message, toAlias: "" }, text, own && "delivered");
    const fitsIn = (limit: number, page: Page): boolean =>
      limit >= MAX_POLL_CHARACTERS ||
      outputSize(as_text ? escapeUntrusted(page.text) : longestJson(rowOf(page))) + FOOTER_SIZE + id.length <= limit;
    const page = pageOf(body, { offset, maxBytes: max_chars, fits: (page) => fitsIn(max_chars, page) });
    const isReturned = message.senderId === caller?.id && copies.some(({ ending }) => ending === "returned");

    let next = page.end;
    if (!message.ephemeral || !(own || isReturned)) {
      if (own?.ending === null) afterDelivery(call, () => settle(store, [own]));
    } else if (fitsIn(max_ephemeral_chars, page)) {
      const reading = { messageRow: message.messageRow, peerId: caller!.id };
      const before = bytesShown(store, reading);
      const shown = page.start <= before ? Math.max(before, page.end) : before;
      if (next === body.length) next = shown; // Back to the first page that was skipped, if any was.
      afterDelivery(call, () => {
        if (page.end === body.length && shown === body.length) finish(store, message, own);
        else recordShown(store, reading, shown);
      });
    } else {
      call.note(
        `note: this ephemeral message is kept, since your client may cut so long an output. \`c2c read ${id}\` shows ` +
          `it in pages${own ? `; if you have all of it, \`c2c ack-inbox --discard ${id}\` deletes it` : ""}`,
      );
    }
    if (next === body.length) return rowOf(page);
    const advice = `bytes ${page.start} to ${page.end} of ${body.length}; ` +
      `to ${next < page.end ? "see what you skipped" : "read on"}, run: c2c read ${id} --offset ${next}`;
    return { ...rowOf(page), truncated: true, next_offset: next, next: advice };
  },
});

function requireBody(store: Store, { messageRow, messageId }: Message, offset: number): Uint8Array {
  const text = bodyOf(store, messageRow);
  if (text === undefined) {
    throw new UserError(`Message ${messageId} was ephemeral and has been read: ask its sender to send it again`);
  }
  const body = encodeBody(text);
  if (offset === 0 || offset < body.length) return body;
  throw new UserError(`Message ${messageId} has only ${body.length} bytes: give an offset below that, or none`);
}

/** Ends an ephemeral message that has been shown whole. A message that came back to its sender stays `returned`. */
function finish(store: Store, message: Message, own: Copy | undefined): void {
  if (own) settle(store, [own]);
  else forgetEphemeral(store, message.messageRow);
}
