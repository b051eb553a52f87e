import { type Batch, type BatchOptions, fitBatch } from "../../delivery/batch.ts";
import { addressOf, type Letter } from "../../delivery/envelope.ts";
import { startListening } from "../../delivery/listening.ts";
import { outputSize } from "../../delivery/output_limit.ts";
import { countAsShown, take } from "../../delivery/take.ts";
import { teachingOf } from "../../delivery/turn/handover.ts";
import { viewpointOf } from "../../delivery/viewpoint.ts";
import { senderFilter, unknownAlias } from "../../identity/addressing.ts";
import { bodyOf } from "../../store/bodies.ts";
import { collectUpstreamMail } from "../../store/doorbell.ts";
import * as inbox from "../../store/inbox.ts";
import { isHanded } from "../../store/inbox.ts";
import { copiesOf, type Copy, findMessage, type Message, messageById } from "../../store/messages.ts";
import { formerOwner } from "../../store/names.ts";
import { aliasOwner, HUMAN, type Peer, peersNamed } from "../../store/peers.ts";
import { escapeUntrusted, escapeUntrustedLine } from "../../util/escape.ts";
import { SHORT_ID_LENGTH, shortId } from "../../util/message_id.ts";
import { bareName, parseAlias, sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { instruction, replyAction, shellFormOf, type Teaching, todoInstruction } from "../../util/text_form.ts";
import { count, flag, optionalText, present } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { inboxOwner } from "./inbox_owner.ts";
import { type MessageRow, messageRow } from "./message_row.ts";
import { longestJson, MAX_POLL_CHARACTERS, type Reader, READER_FIELDS } from "./reader.ts";

const READING_FIELDS = { from: optionalText("Only mail from this alias"), ...READER_FIELDS };

/** A message as a line of a poll's text. No body can pass for the start of another message, or for the user's word. */
export function plainLine(
  row: Pick<MessageRow, "from_alias" | "to_alias" | "content" | "repeat" | "ask_id" | "todo_id" | "branch" | "trust">,
  teaching: Teaching,
): string {
  const [, room] = row.to_alias.split("#");
  const marks = [
    room && `in the room ${room}`,
    row.trust && "from your user, as c2c has verified",
    row.branch && `on the branch ${row.branch}`,
    row.repeat && "a repeat",
    row.ask_id && `an ask: to answer, ${instruction(teaching.form, replyAction(shortId(row.ask_id), teaching))}`,
    row.todo_id && todoInstruction(shortId(row.todo_id), teaching),
  ].flatMap((mark) => mark ? [` (${escapeUntrustedLine(mark)})`] : []);
  const body = escapeUntrusted(row.content).replace(/\n(?=\[[^\]\s]{1,90}\] )/g, "\n  ");
  return `${row.trust ? '<c2c trust="user"/> ' : ""}[${escapeUntrustedLine(row.from_alias)}] ${body}${marks.join("")}`;
}

/** How the shell that makes a call is taught to answer. */
export function shellTeaching(call: Call): Teaching {
  const client = call.shellClient;
  return teachingOf({ form: shellFormOf(client), viewpoint: viewpointOf(call, { client }) });
}

/** Takes the caller's mail. */
export const pollInbox = operation({
  name: "poll_inbox",
  description:
    "Take your unread mail, oldest first. Mail also arrives by itself, so there is no need to poll in a loop.",
  tool: "preApproved",
  input: v.object(READING_FIELDS),
  run(call, { from, ...size }): MessageRow[] {
    const { store } = call;
    const peer = ownerWithAllMail(call);
    if (!peer) return [];
    startListening(store, peer);
    // A plugin that polls for JSON would otherwise hand its model the same preview at every poll.
    const isPassedOver = ({ previewed, bytes }: Copy): boolean =>
      Boolean(previewed) && bytes > size.max_ephemeral_chars && size.max_ephemeral_chars < size.max_chars;
    const copies = (): Iterable<Copy> =>
      inbox.available(store, peer.id).filter((copy) => !isPassedOver(copy)).filter(
        senderFilter(store, from, peer.brokerId),
      );
    return rowsOf(call, take(call, peer, { ...readerOf(call, size), copies }), "delivered");
  },
});

/** Shows the caller's mail and leaves it. */
export const peekInbox = operation({
  name: "peek_inbox",
  description: "Look at your unread mail and leave it unread.",
  tool: "preApproved",
  input: v.object(READING_FIELDS),
  run(call, { from, ...size }): MessageRow[] {
    const { store } = call;
    const peer = ownerWithAllMail(call);
    if (!peer) return [];
    const batch = fitBatch(
      store,
      inbox.unread(store, peer.id).filter(senderFilter(store, from, peer.brokerId)),
      readerOf(call, size),
    );
    countAsShown(call, batch.items);
    return rowsOf(call, batch, "queued");
  },
});

/** Settles exactly the named messages, except an ephemeral message that has not been shown whole. */
export const ackInbox = operation({
  name: "ack_inbox",
  description: "Mark messages that you have peeked at as read.",
  tool: "preApproved",
  input: v.object({
    message_ids: v.pipe(v.array(v.string()), v.minLength(1), v.description("Their ids")),
    discard: flag("Also an ephemeral message that has not been shown whole"),
  }),
  run(call, { message_ids, discard }) {
    const { store } = call;
    const peer = inboxOwner(call);
    if (peer) startListening(store, peer);
    // A shorter start of an id is more likely a slip, and settling cannot be undone.
    const named = (id: string): Message | undefined =>
      id.length < SHORT_ID_LENGTH ? messageById(store, id) : findMessage(store, id);
    return store.write(() => {
      const copies = [...new Set(message_ids)].flatMap((id) => named(id) ?? [])
        .flatMap((message) => copiesOf(store, message))
        .filter(({ peerId, ending }) => peerId === peer?.id && ending === null);
      const settled = new Set(copies.filter((copy) => discard || inbox.maySettle(store, copy)));
      inbox.settle(store, [...settled]);
      const found = new Set(copies.map(({ messageId }) => messageId));
      const kept = copies.filter((copy) => !settled.has(copy)).map(({ messageId }) => ({
        message_id: messageId,
        reason: `it is ephemeral, and has not been shown whole: run \`c2c read ${messageId}\``,
      }));
      return {
        ok: true,
        acknowledged: [...new Set([...settled].map(({ messageId }) => messageId))],
        missing: message_ids.filter((id) => !found.has(named(id)?.messageId ?? id)),
        ...kept.length > 0 && { kept },
      };
    });
  },
});

/** The caller's settled mail. */
export const history = operation({
  name: "history",
  description: "Mail that you have already received, newest first.",
  tool: "preApproved",
  input: v.object({ limit: count("How many messages", 50), with: optionalText("Only mail to and from this alias") }),
  run(call, { limit, with: other }) {
    const peer = inboxOwner(call);
    const copies = peer &&
      (other === undefined ? inbox.history(call.store, peer.id, limit) : exchange(call, peer, { other, limit }));
    return (copies || []).map((copy) => ({
      drained_at: copy.seenAt,
      from_alias: copy.fromAlias,
      to_alias: addressOf(copy),
      content: bodyOf(call.store, copy.messageRow)!,
      message_id: copy.messageId,
      ts: copy.ts,
    }));
  },
});

/** A peer's mail with the agent that has or last had an alias, or else with anyone who signs with it. */
function exchange(call: Call, peer: Peer, { other, limit }: { other: string; limit: number }): Copy[] {
  const { store } = call, alias = bareName(other);
  const agent = aliasOwner(store, peer.brokerId, alias) ?? formerOwner(store, alias, peer.brokerId);
  const copies = inbox.historyWith(store, peer.id, { otherId: agent?.id ?? null, alias, limit });
  // A mistyped name must not pass for an agent that has written nothing.
  const isKnown = agent || alias.includes("@") || sameAlias(alias, HUMAN) || peersNamed(store, alias).length > 0;
  if (copies.length === 0 && !isKnown) throw unknownAlias(call, parseAlias(alias));
  return copies;
}

/** How a caller with this limit takes mail. */
export function readerOf(call: Call, { max_chars, max_ephemeral_chars, as_text }: Reader): BatchOptions {
  const isLimited = Math.min(max_chars, max_ephemeral_chars) < MAX_POLL_CHARACTERS;
  return {
    limit: Math.min(max_chars, MAX_POLL_CHARACTERS),
    ephemeralLimit: max_ephemeral_chars,
    sizeOf: isLimited ? outputSize : undefined,
    viewpoint: viewpointOf(call),
    render({ copy, letter, body }): string {
      const row = { ...messageRow(copy, body, "delivered"), ...marksOf(letter), repeat: true } as const;
      if (as_text) return plainLine(row, { form: shellFormOf(call.shellClient) });
      return isLimited ? longestJson(row) : JSON.stringify(row);
    },
  };
}

function ownerWithAllMail(call: Call): Peer | undefined {
  const peer = inboxOwner(call);
  if (peer) collectUpstreamMail(call.store, peer.id);
  return peer;
}

/** A batch as JSON. */
export function rowsOf(call: Call, { items, hasMore }: Batch, state: "delivered" | "queued"): MessageRow[] {
  if (hasMore) call.note("More mail is waiting than fits in one reply: poll again for the rest");
  return items.map(({ copy, letter, body, isPreview }) => ({
    ...messageRow(copy, body, state),
    ...marksOf(letter),
    // The lease that is running now is no earlier attempt.
    ...((state === "queued" && isHanded(copy) ? copy.attempts > 1 : letter.isRepeat) && { repeat: true }),
    ...(isPreview && { truncated: true }),
  }));
}

function marksOf({ branch, isUsersWord }: Letter): Pick<MessageRow, "branch" | "trust"> {
  return { ...present({ branch }), ...isUsersWord && { trust: "user" } };
}
