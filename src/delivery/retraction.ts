import { closeAsk } from "../coordination/asks.ts";
import { tellOfRetraction } from "../coordination/retraction_notice.ts";
import { shareRetraction } from "../coordination/room_sharing.ts";
import { cancelTodo } from "../coordination/todos_cancelling.ts";
import type { Sender } from "../identity/caller.ts";
import { askOf } from "../store/asks.ts";
import { ring } from "../store/doorbell.ts";
import { voidMessage } from "../store/inbox.ts";
import { copiesOf, type Message, requireMessage } from "../store/messages.ts";
import { enqueue } from "../store/outbox.ts";
import { peerById } from "../store/peers.ts";
import { spendProof } from "../store/proofs.ts";
import type { Store } from "../store/store.ts";
import { isHeld, todoOf } from "../store/todos.ts";
import { UserError } from "../util/errors.ts";
import { sameAlias } from "../util/names.ts";
import { recordPreparedPrompt } from "./turn/runner.ts";

/** What became of one copy of a retracted message. */
export interface RetractedCopy {
  to: string;
  /** `told` is for a reader who has had it. With `sent`, the recipient's machine does the one or the other. */
  outcome: "unseen" | "told" | "sent";
}

/** The message with this id, which `sender` must have written. The person may take back any of this machine's. */
export function requireOwnMessage(store: Store, id: string, sender: Sender): Message {
  const message = requireMessage(store, id), { messageId, fromAlias, senderId } = message;
  const isLocal = senderId === null ? Boolean(message.isFromScript) : peerById(store, senderId).machineId === null;
  const isOwn = sender.id === null
    ? isLocal && senderId === null && sameAlias(fromAlias, sender.alias)
    : senderId === sender.id || (isLocal && sender.brokerKind === "person");
  if (isOwn) return message;
  throw new UserError(`Message ${messageId} is from ${fromAlias}, and only its sender can take it back: ask them to`);
}

/** Takes a message back, and closes it if it is an open ask. Call it inside a write. A second time it does nothing. */
export function retract(
  store: Store,
  message: Message,
  { replacement }: { replacement?: string } = {},
): RetractedCopy[] {
  if (message.voidedAs === "retracted") return [];
  const todo = message.intent === "todo" ? todoOf(store, message) : undefined;
  if (todo?.state === "done" || todo?.state === "merging") {
    throw new UserError(
      `The to-do ${message.messageId} is finished, so it cannot be taken back: add one that undoes it`,
    );
  }
  for (const { peerId } of copiesOf(store, message)) recordPreparedPrompt(store, peerId);
  // A to-do's former holders have been told to leave it.
  const all = copiesOf(store, message), current = !todo ? all : isHeld(todo) ? all.slice(-1) : [];
  const copies = current
    .filter(({ ending, attempts }) => ending !== "returned" && (ending !== "withdrawn" || attempts > 0));
  if (message.room !== null) shareRetraction(store, message, replacement);
  voidMessage(store, message, "retracted");
  if (todo && todo.state !== "cancelled") cancelTodo(store, todo, "was retracted");
  const ask = message.intent === "ask" ? askOf(store, message) : undefined;
  if (ask?.outcome === null) closeAsk(store, ask, "retracted");

  return copies.map((copy): RetractedCopy => {
    spendProof(store, copy);
    ring(store, copy.peerId);
    const { machineId } = peerById(store, copy.peerId), to = copy.toAlias;
    if (machineId !== null && message.room !== null) return { to, outcome: "sent" };
    if (machineId !== null) {
      // It travels as a notice, so that a c2c which is too old to act on it still shows it to the reader.
      tellOfRetraction(store, copy, { replacement, intent: "retraction" });
      if (ask?.assigneeId === copy.peerId) enqueue(store, machineId, { type: "withdrawn", id: message.messageId });
      return { to, outcome: "sent" };
    }
    // An asker whose answer is taken back would otherwise go on waiting for it.
    const isTold = copy.attempts > 0 || copy.ending === "seen" || message.intent === "answer";
    if (isTold) tellOfRetraction(store, copy, { replacement });
    return { to, outcome: isTold ? "told" : "unseen" };
  });
}
