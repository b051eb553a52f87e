import { askOf } from "../store/asks.ts";
import { isVoid, type Message } from "../store/messages.ts";
import { humanPeer, peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";

/** A sentence that says why some mail no longer awaits the person's answer, if that is so. */
export function describeFate(store: Store, message: Message): string | undefined {
  const fate = fateOf(store, message);
  return fate && `That ${message.intent === "todo" ? "to-do" : message.intent === "ask" ? "ask" : "message"} ${fate}.`;
}

/** Whether a message stays open until its holder closes it. */
export function isQuestion({ intent }: Message): boolean {
  return intent === "ask" || intent === "todo";
}

function fateOf(store: Store, message: Message): string | undefined {
  if (message.voidedAs === "retracted") return "has been retracted";
  if (!isQuestion(message)) return isVoid(message) ? "has expired" : undefined;
  const ask = askOf(store, message);
  if (!ask) return "is no longer yours";
  if (ask.assigneeId !== humanPeer(store).id) return `has gone to ${peerById(store, ask.assigneeId).alias}`;
  // An ask that its own machine has taken back is on record as expired.
  const endings = { acked: "answered", declined: "declined", expired: "closed unanswered", retracted: "retracted" };
  return ask.outcome ? `has been ${endings[ask.outcome]}` : undefined;
}
