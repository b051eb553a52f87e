import { DEFAULT_ASK_SECONDS, MAX_ASK_SECONDS, openAsk, passAsk } from "../../coordination/asks.ts";
import { destinationFor, dispatch, type MessageInput, requireReachable, signatureOf } from "../../delivery/dispatch.ts";
import { outputSize } from "../../delivery/output_limit.ts";
import { requireSender } from "../../delivery/registration.ts";
import { agentStatus } from "../../delivery/status/status.ts";
import { runTimers } from "../../delivery/timers.ts";
import { reapIfDead } from "../../delivery/turn/reaper.ts";
import { callerKind, findCaller } from "../../identity/caller.ts";
import { livenessOf } from "../../identity/liveness.ts";
import * as asks from "../../store/asks.ts";
import { bodyOf } from "../../store/bodies.ts";
import { ring } from "../../store/doorbell.ts";
import { addCopy } from "../../store/mail.ts";
import { copyOf, findMessage, keyOfAsk, type Message, requireMessage } from "../../store/messages.ts";
import { notify } from "../../store/notices.ts";
import { enqueue } from "../../store/outbox.ts";
import { HUMAN, humanPeer, type Peer, peerById } from "../../store/peers.ts";
import { digestOfWords, recordProofs, spendProof, wasProven } from "../../store/proofs.ts";
import { now, type Store } from "../../store/store.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { count, flag, optionalText, present, text } from "../fields.ts";
import { MESSAGE_FIELDS } from "../mail/message_fields.ts";
import type { MessageRow } from "../mail/message_row.ts";
import { partyTo } from "../mail/party.ts";
import { longestJson, MAX_POLL_CHARACTERS, type Reader, READER_FIELDS } from "../mail/reader.ts";
import { addressesIn, lookUp } from "../mail/recipient.ts";
import { reply, type ReplyReceipt } from "../mail/reply.ts";
import { type Receipt, receiptOf } from "../mail/send.ts";
import { type Call, operation, perform } from "../operation.ts";
import { declineTodo, delegateTodo, doneTodo, type TodoReceipt } from "../todos/closing.ts";
import { blockFor, deadlineOf, type IncomingAsk, MAX_BLOCK_SECONDS } from "./blocking.ts";

/** One of the asks that a call opened. */
export interface AskReceipt extends Receipt {
  /** With `wait`: how it stands when the wait ends. */
  outcome?: asks.AskOutcome | "open";
  /** With `wait`: the answer, or c2c's notice of why there is none. */
  answer?: MessageRow;
  /** With `wait`: the wait ended early, since the caller has itself been asked this. */
  asked?: IncomingAsk;
}

const MAX_DELEGATIONS = 8;
const ROOM_FOR_A_SHORT_ANSWER = 1000;
const ASK_ID = text("The ask's id, or a unique start of it");

/** Opens an ask for each peer named. */
export const ask = operation({
  name: "ask",
  description: "Ask one agent, several, or `human` for something. It stays open until answered, and the answer wakes " +
    "you, so end your turn afterwards.",
  tool: "preApproved",
  input: v.object({
    peer_name: text("The alias to ask; several, separated by commas, get an ask each"),
    query: text("What you want, complete in itself"),
    expires_sec: count("For how long it stays open", DEFAULT_ASK_SECONDS),
    wait: flag("Block until it is answered"),
    timeout_sec: count(`How long to block, at most ${MAX_BLOCK_SECONDS}`, MAX_BLOCK_SECONDS),
    from_alias: MESSAGE_FIELDS.from_alias,
    tag: MESSAGE_FIELDS.tag,
    key: MESSAGE_FIELDS.key,
    replaces: MESSAGE_FIELDS.replaces,
    ...READER_FIELDS,
  }),
  async run(call, { peer_name, query, expires_sec, wait, timeout_sec, from_alias, tag, key, replaces, ...whole }) {
    const { store } = call;
    if (expires_sec > MAX_ASK_SECONDS) {
      throw new UserError(`An ask can stay open for at most ${MAX_ASK_SECONDS / 86400} days: give a shorter time`);
    }
    const sender = requireSender(call, from_alias), signature = signatureOf(call, sender);
    const lookups = addressesIn(peer_name).map((name) => lookUp(call, sender, name.trim()));
    // All the asks are opened in one write, so that one bad name opens none of them.
    const opened = store.write(() => {
      const holders = lookups.map((find) => requireAskable(find(), sender));
      return holders.filter(({ id }, at) => holders.findIndex((other) => other.id === id) === at).map(
        (holder) => {
          const input = messageInput(query, { tag, replaces, key: key && keyFor(store, { key, sender, holder }) });
          const sent = dispatch(store, { ...signature, input, kind: "direct", intent: "ask", recipients: [holder] });
          if (!sent.isDuplicate) {
            openAsk(store, sent.message, {
              askerId: sender.id,
              assigneeId: holder.id,
              expiresAt: now() + expires_sec,
              isRunning: livenessOf(call, holder, { quick: true }) !== "dead",
              hasReceipt: true,
            });
          }
          return { holder, sent };
        },
      );
    });
    const receipts: AskReceipt[] = opened.map(({ holder, sent }) => receiptOf(call, holder, sent));
    const deadline = deadlineOf(call, timeout_sec);
    const reader = wait ? readerOfOneAnswer(whole, receipts) : whole;
    for (const [at, { sent: { message }, holder }] of wait ? opened.entries() : []) {
      const filters = { sender: null, senderId: null, replyTo: message.messageId, conversationId: null };
      // A check that finds the holder gone sends the notice that ends the wait.
      const onTick = (): unknown => reapIfDead(call.fork(), peerById(store, holder.id), { quick: true });
      const { match: answer, asked } = await blockFor(call, sender, {
        filters,
        deadline,
        reader,
        onTick,
        isOver: () => asks.askOf(store, message)!.outcome === "retracted",
      });
      Object.assign(
        receipts[at]!,
        { outcome: asks.askOf(store, message)!.outcome ?? "open" },
        present({ answer, asked }),
      );
    }
    return { ...receipts[0]!, asks: receipts };
  },
});

/** Closes an ask with an answer. */
export const ack = operation({
  name: "ack",
  description: "Answer an ask that you hold, which closes it and wakes the asker.",
  tool: "preApproved",
  input: v.object({
    correlation_id: ASK_ID,
    message: optionalText("The answer; leave it out for 'done, nothing to add'"),
  }),
  run(call, { correlation_id: id, message }): ReplyReceipt | Promise<TodoReceipt> {
    if (!message && isTodo(call, id)) return perform(call, doneTodo, { id });
    if (message && requireMessage(call.store, id).intent !== "ask") {
      return perform(call, reply, { id, content: message });
    }
    return close(call, id, { outcome: "acked", content: message || "Acknowledged, with nothing to add." });
  },
});

/** Closes an ask as not done. */
export const decline = operation({
  name: "decline",
  description: "Close an ask that you hold as not done, and tell the asker why.",
  tool: "preApproved",
  input: v.object({ correlation_id: ASK_ID, reason: text("Why not") }),
  run(call, { correlation_id, reason }) {
    if (reason.trim() === "") throw new BadCombination("The reason is missing: say why you decline");
    if (isTodo(call, correlation_id)) return declineTodo(call, correlation_id, reason);
    return close(call, correlation_id, { outcome: "declined", content: `Declined: ${reason}` });
  },
});

/** Passes an ask on. */
export const delegate = operation({
  name: "delegate",
  description: "Give an open ask that you hold, or that you made, to another agent. Its answer goes to the asker.",
  tool: "preApproved",
  input: v.object({ correlation_id: ASK_ID, peer_name: text("The new holder"), note: optionalText("A word for it") }),
  run(call, { correlation_id, peer_name, note }) {
    const { store } = call;
    if (isTodo(call, correlation_id)) return delegateTodo(call, correlation_id, { name: peer_name, note });
    const caller = partyTo(call, requireMessage(store, correlation_id)), signature = signatureOf(call, caller);
    const find = lookUp(call, caller, peer_name), isPerson = caller.sessionId === HUMAN;
    const { holder, open } = store.write(() => {
      const open = requireOpen(
        call,
        correlation_id,
        ({ assigneeId, askerId }) => isPerson || [assigneeId, askerId].includes(caller.id),
      );
      const holder = requireAskable(find(), peerById(store, open.askerId));
      requireReachable(store, { sender: caller, peer: holder });
      if (holder.machineId !== null && peerById(store, open.askerId).machineId !== null) {
        throw new UserError("An ask from another machine can be passed on only within this one: answer or decline it");
      }
      const message = requireMessage(store, open.messageId);
      if (holder.id === open.assigneeId || hasBeenGiven(store, message, holder.id)) {
        throw new UserError(`${holder.alias} has held this ask already: choose another agent, or decline it`);
      }
      if (open.delegations >= MAX_DELEGATIONS) {
        throw new UserError(
          `This ask has been passed on ${MAX_DELEGATIONS} times, which is the limit: answer or decline it`,
        );
      }
      const former = copyOf(store, message, open.assigneeId)!;
      addCopy(store, message, destinationFor(store, { sender: peerById(store, open.askerId), peer: holder }));
      // The user's word was for its first holder, and only the user can give it to another.
      const digest = digestOfWords(store, message, bodyOf(store, message.messageRow) ?? "");
      if (signature.isUsersWord && wasProven(store, former, digest)) {
        recordProofs(store, [copyOf(store, message, holder.id)!], digest);
      }
      spendProof(store, former);
      const isRunning = livenessOf(call, holder, { quick: true }) !== "dead";
      passAsk(store, open, { assigneeId: holder.id, isRunning, hasReceipt: caller.id === open.askerId });
      if (note) {
        dispatch(store, {
          ...signature,
          input: messageInput(`About the ask ${open.messageId}: ${note}`),
          kind: "direct",
          recipients: [holder],
        });
      }
      const body = `The ask "${asks.excerptOf(store, open)}" is now with ${holder.alias}.`;
      if (caller.id !== open.askerId) notify(store, open.askerId, { body, deferred: true });
      if (caller.id !== open.assigneeId && hasBeenGiven(store, message, open.assigneeId)) {
        notify(store, open.assigneeId, { body: `${body} Leave it.`, replyTo: open.messageId, deferred: true });
      }
      return { holder, open };
    });
    const { wake } = agentStatus(call, holder, { liveness: livenessOf(call, holder, { quick: true }) });
    return { ok: true, message_id: open.messageId, holder: holder.alias, delegations: open.delegations + 1, wake };
  },
});

/** The caller's open asks. */
export const listAsks = operation({
  name: "asks",
  description: "The open asks that you hold, and those that you are waiting on.",
  tool: "preApproved",
  input: v.object({ all: flag("Also those between others in your repository") }),
  async run(call, { all }) {
    const { store } = call;
    await runTimers(store);
    const caller = findCaller(call) ?? (callerKind(call) === "agent" ? requireSender(call) : humanPeer(store)),
      { id } = caller;
    const isOwn = ({ askerId, assigneeId }: asks.Ask): boolean => askerId === id || assigneeId === id;
    const isInSight = ({ askerId, assigneeId }: asks.Ask): boolean =>
      caller.brokerKind === "person" ||
      [askerId, assigneeId].some((party) => peerById(store, party).brokerId === caller.brokerId);
    const others = all ? asks.allOpenAsks(store).filter((ask) => !isOwn(ask) && isInSight(ask)) : [];
    return [
      ...asks.asksHeldBy(store, id),
      ...asks.asksMadeBy(store, id).filter(({ assigneeId }) => assigneeId !== id),
      ...others,
    ]
      .map(
        (open) => {
          const holder = peerById(store, open.assigneeId);
          return {
            message_id: open.messageId,
            role: holder.id === id ? "holder" : isOwn(open) ? "asker" : "other",
            from: peerById(store, open.askerId).alias,
            holder: holder.alias,
            holder_state: reapIfDead(call, holder),
            content: asks.excerptOf(store, open),
            ts: open.ts,
            ...open.intent === "todo" ? { todo: true } : { expires_at: open.expiresAt },
          };
        },
      );
  },
});

function isTodo({ store }: Call, id: string): boolean {
  return requireMessage(store, id).intent === "todo";
}

/** Each holder's ask has a key of its own. A retry finds it even if the holder has been renamed since. */
function keyFor(store: Store, { key, sender, holder }: { key: string; sender: Peer; holder: Peer }): string {
  return keyOfAsk(store, { senderId: sender.id, key, peerId: holder.id }) ?? `${key} ${holder.alias}`;
}

/** Divides a reply's size limit among the answers. A JSON reply also holds the receipts, and the first ask twice. */
function readerOfOneAnswer(reader: Reader, receipts: readonly AskReceipt[]): Reader {
  const [used, answers] = reader.as_text
    ? [0, receipts.length]
    : [outputSize(longestJson({ ...receipts[0], asks: receipts })), receipts.length + 1];
  const share = (limit: number): number =>
    limit >= MAX_POLL_CHARACTERS ? limit : Math.max(0, Math.floor((limit - used) / answers));
  return {
    ...reader,
    max_chars: Math.max(share(reader.max_chars), ROOM_FOR_A_SHORT_ANSWER),
    max_ephemeral_chars: share(Math.min(reader.max_chars, reader.max_ephemeral_chars)),
  };
}

function close(
  call: Call,
  id: string,
  { outcome, content }: { outcome: asks.AskOutcome; content: string },
): Receipt & { outcome: asks.AskOutcome } {
  const { store } = call;
  const sender = partyTo(call, requireMessage(store, id)), signature = signatureOf(call, sender);
  const { asker, sent } = store.write(() => {
    const open = requireOpen(call, id, ({ assigneeId }) => assigneeId === sender.id || sender.brokerKind === "person");
    const asker = peerById(store, open.askerId);
    if (asker.id === sender.id) {
      throw new UserError(`That ask is your own: \`c2c retract ${open.messageId}\` closes it`);
    }
    if (open.assigneeId !== sender.id) relieveHolder(store, open);
    const input = messageInput(content, { reply_to: open.messageId });
    return { asker, sent: dispatch(store, { ...signature, input, kind: "direct", recipients: [asker], outcome }) };
  });
  return { ...receiptOf(call, asker, sent), outcome };
}

/** Tells the holder of an ask that the person is closing it. */
function relieveHolder(store: Store, ask: asks.Ask): void {
  const { id, machineId } = peerById(store, ask.assigneeId);
  if (machineId !== null) {
    enqueue(store, machineId, { type: "withdrawn", id: ask.messageId });
    ring(store, id);
  } else if (copyOf(store, requireMessage(store, ask.messageId), id)?.attempts !== 0) {
    const body = `Your user has closed the ask "${asks.excerptOf(store, ask)}". Leave it.`;
    notify(store, id, { body, replyTo: ask.messageId, deferred: true });
  }
}

function requireOpen({ store }: Call, id: string, isCallers: (ask: asks.Ask) => boolean): asks.Ask {
  const message = requireMessage(store, id);
  const found = asks.askOf(store, message);
  if (!found) {
    throw new UserError(
      `${message.messageId} is no ask: answer it with \`c2c reply ID TEXT\``,
    );
  }
  if (found.outcome) {
    throw new UserError(`The ask ${found.messageId} is closed (${found.outcome}): use \`c2c reply\` to add to it`);
  }
  if (isCallers(found)) return found;
  throw new UserError(
    `The ask ${found.messageId} is with ${peerById(store, found.assigneeId).alias}: leave it to them`,
  );
}

function requireAskable(holder: Peer, asker: Peer): Peer {
  if (holder.id === asker.id) {
    throw new UserError(`${asker.alias} cannot hold its own ask: \`c2c list\` shows the others`);
  }
  if (!holder.listed) {
    throw new UserError(`Cannot ask ${holder.alias}: pair with its machine first, by \`c2c relay pair\``);
  }
  return holder;
}

function messageInput(content: string, rest: Partial<MessageInput> = {}): MessageInput {
  return { content, note: false, deferrable: false, ...rest };
}

/** Whether a peer has a copy of an ask, or was handed its copy before the ask was withdrawn. */
function hasBeenGiven(store: Store, message: Message, peerId: number): boolean {
  const copy = copyOf(store, message, peerId);
  return copy !== undefined && (copy.ending !== "withdrawn" || copy.attempts > 0);
}

/** Whether some text is the id of an ask, or a unique start of one. */
export function isAsk({ store }: Call, id: string): boolean {
  return findMessage(store, id)?.intent === "ask";
}
