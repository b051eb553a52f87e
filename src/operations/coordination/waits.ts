import { beginWait, MAX_WAITS } from "../../coordination/waits.ts";
import { requireSender } from "../../delivery/registration.ts";
import { findCaller } from "../../identity/caller.ts";
import { ring } from "../../store/doorbell.ts";
import { stateOf } from "../../store/inbox.ts";
import { copiesOf, type Copy, requireMessage } from "../../store/messages.ts";
import { type Peer, peersNamed } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import { endWait, type Wait, type WaitFilters, waitsOf } from "../../store/waits.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { bareName, quoted } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { waitUntil } from "../../util/wait.ts";
import { optionalText, present } from "../fields.ts";
import type { MessageRow } from "../mail/message_row.ts";
import { READER_FIELDS } from "../mail/reader.ts";
import { lookUp } from "../mail/recipient.ts";
import { type Call, operation } from "../operation.ts";
import { blockFor, deadlineOf, type IncomingAsk, incomingAsk, MAX_BLOCK_SECONDS } from "./blocking.ts";

const RECEIPT_LOOK_MS = 200;

/** An armed wait as JSON. */
export interface WaitRow {
  resume_id: string;
  armed_at: number;
  from?: string;
  reply_to?: string;
  conversation_id?: string;
}

/** How a call to wait ended. */
export type WaitResult =
  | { status: "matched"; message: MessageRow }
  | ({ status: "armed" | "cancelled"; timed_out?: true; asked?: IncomingAsk } & WaitRow)
  /** A hook handed the match over while this call was blocked. */
  | { status: "consumed" }
  | { status: "read" | "timeout"; message_id: string; copies: { to: string; state: string }[]; asked?: IncomingAsk };

/** Waits for a message, or for a receipt. */
export const waitForMessage = operation({
  name: "wait_for_message",
  description: "Have one matching message wake you, whatever else would not. It returns at once, with the match if " +
    "that is already here; otherwise end your turn, and do not call it again.",
  tool: "preApproved",
  input: v.object({
    mode: v.optional(
      v.pipe(v.picklist(["notify", "block", "cancel"]), v.description("notify unless timeout_sec is given")),
    ),
    timeout_sec: v.optional(
      v.pipe(v.number(), v.minValue(0), v.description(`For block; at most ${MAX_BLOCK_SECONDS}`)),
    ),
    from: optionalText("An alias, or a kind of agent"),
    reply_to: optionalText("The id of a message that you sent"),
    conversation_id: optionalText("The id of any message in the conversation"),
    read_receipt_of: optionalText("Block until every recipient has taken this message"),
    resume_id: optionalText("An armed wait, to go on with or to cancel"),
    ...READER_FIELDS,
  }),
  async run(call, input): Promise<WaitResult> {
    const { store } = call;
    const mode = input.mode ?? (input.timeout_sec === undefined ? "notify" : "block");
    const deadline = deadlineOf(call, input.timeout_sec);
    const hasFilter = (input.from ?? input.reply_to ?? input.conversation_id) !== undefined;
    if (input.read_receipt_of !== undefined) {
      if (hasFilter || input.resume_id || (input.mode ?? "block") !== "block") {
        throw new BadCombination("A wait for a receipt only blocks, and takes no other filter");
      }
      return await receipt(call, input.read_receipt_of, deadline);
    }
    if (input.resume_id === undefined ? mode === "cancel" : hasFilter) {
      throw new BadCombination("To cancel or resume a wait, give its id and no filter: `c2c wait list` shows the ids");
    }

    const peer = requireSender(call);
    const resumed = input.resume_id === undefined ? undefined : requireWait(call, peer, input.resume_id);
    if (mode === "cancel") {
      endWait(store, resumed!);
      return { status: "cancelled", ...waitRow(resumed!) };
    }
    const filters = resumed ?? filtersOf(call, peer, input);
    // The wait is armed before blocking, so that it remains if the block times out or this process is killed.
    const wait = store.write(() => {
      const armed = beginWait(store, peer, filters);
      if (waitsOf(store, peer.id).length <= MAX_WAITS) return armed;
      throw new UserError(`You have ${MAX_WAITS} armed waits, which is the limit: cancel some`);
    });
    const isOver = (): boolean => !waitsOf(store, peer.id).some(({ id }) => id === wait.id);
    const { match, asked } = await blockFor(call, peer, {
      filters,
      deadline: mode === "block" ? deadline : 0,
      reader: input,
      isOver,
    });
    if (match) return { status: "matched", message: match };
    if (isOver()) return { status: "consumed" };
    ring(store, peer.id);
    return { status: "armed", ...waitRow(wait), ...asked ? { asked } : mode === "block" && { timed_out: true } };
  },
});

/** The caller's armed waits. */
export const listWaits = operation({
  name: "list_waits",
  description: "Your armed waits.",
  input: v.object({}),
  run: (call) => waitsOf(call.store, requireSender(call).id).map(waitRow),
});

/** An armed wait as JSON. */
export function waitRow({ id, armedAt, sender, replyTo, conversationId }: Wait): WaitRow {
  return {
    resume_id: id,
    armed_at: armedAt,
    ...present({ from: sender, reply_to: replyTo, conversation_id: conversationId }),
  };
}

function filtersOf(
  call: Call,
  peer: Peer,
  input: { from?: string; reply_to?: string; conversation_id?: string },
): WaitFilters {
  const { reply_to, conversation_id } = input, from = input.from && bareName(input.from);
  const isKind = from !== undefined && call.client(from.toLowerCase()) && peersNamed(call.store, from).length === 0;
  // Looking the name up also refuses a mistyped one, which would be waited for in silence, for ever.
  const sender = from === undefined || isKind ? undefined : lookUp(call, peer, from)();
  const isOnlyAName = sender && (sender.machineId === null ? !sender.listed : sender.remoteAgentId === null);
  const member = conversation_id === undefined ? undefined : requireMessage(call.store, conversation_id);
  return {
    sender: (from?.includes("@") ? sender!.alias : from) ?? null,
    senderId: sender && !isOnlyAName ? sender.id : null,
    replyTo: reply_to === undefined ? null : requireMessage(call.store, reply_to).messageId,
    conversationId: member ? member.conversationId ?? member.messageId : null,
  };
}

function requireWait({ store }: Call, peer: Peer, id: string): Wait {
  const wait = waitsOf(store, peer.id).find((wait) => wait.id === id);
  if (wait) return wait;
  throw new UserError(
    `You have no armed wait ${quoted(id)}; its message may have come. \`c2c wait list\` shows the others`,
  );
}

/**
 * Waits until every recipient has seen a message. It polls, since settling rings no doorbell, and marks nothing read.
 */
async function receipt(call: Call, id: string, deadline: number): Promise<WaitResult> {
  const { store, signal } = call, message = requireMessage(store, id), caller = findCaller(call);
  const wanted = (): Copy[] => copiesOf(store, message).filter(({ ending }) => ending !== "withdrawn");
  const isRead = (): boolean => wanted().length > 0 && wanted().every(({ ending }) => ending === "seen");
  const asked = (): IncomingAsk | undefined => caller && incomingAsk(store, caller);
  await waitUntil(() => isRead() || asked(), {
    timeoutMs: (deadline - now()) * 1000,
    everyMs: RECEIPT_LOOK_MS,
    signal,
  });
  const result = {
    message_id: message.messageId,
    copies: wanted().map((copy) => ({ to: copy.toAlias, state: stateOf(copy) })),
  };
  return isRead() ? { status: "read", ...result } : { status: "timeout", ...result, ...present({ asked: asked() }) };
}
