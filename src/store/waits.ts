import { sameAlias } from "../util/names.ts";
import type { Copy } from "./messages.ts";
import { now, type Store } from "./store.ts";

/** What a wait is for. A message must fit each filter that is set. */
export interface WaitFilters {
  /** The name that the waiter gave: an alias, or a kind of agent. */
  sender: string | null;
  /** The agent that `sender` meant. A kind of agent has none, nor has a name that another machine must look up. */
  senderId: number | null;
  replyTo: string | null;
  conversationId: string | null;
}

/** A peer's request to be woken for one message. It takes no mail, and ends when a match is settled. */
export interface Wait extends WaitFilters {
  id: string;
  peerId: number;
  armedAt: number;
}

/** A peer's armed waits, oldest first. */
export function waitsOf(store: Store, peerId: number): Wait[] {
  return store.all<Wait>("SELECT * FROM waits WHERE peerId = ? ORDER BY armedAt", peerId);
}

/** Arms a wait, or gives the wait that already has these filters. */
export function armWait(store: Store, peerId: number, filters: WaitFilters): Wait {
  const { sender, senderId, replyTo, conversationId } = filters;
  const armed = waitsOf(store, peerId).find((wait) =>
    wait.senderId === senderId && (senderId !== null || sameAlias(wait.sender ?? "", sender ?? "")) &&
    wait.replyTo === replyTo && wait.conversationId === conversationId
  );
  if (armed) return armed;
  const id = `wait-${crypto.randomUUID().slice(0, 8)}`;
  const wait = { peerId, id, sender, senderId, replyTo, conversationId, armedAt: now() };
  store.insert("waits", wait);
  return wait;
}

/** Ends a wait, and leaves the mail alone. */
export function endWait(store: Store, wait: Wait): void {
  store.run("DELETE FROM waits WHERE peerId = ? AND id = ?", wait.peerId, wait.id);
}

/** Whether a copy is what a wait is for. Notes, notices and reminders never are. */
export function fulfils(copy: Copy, filters: WaitFilters): boolean {
  if (copy.deferred || copy.topic !== null || copy.intent === "reminder" || copy.intent === "conflict") return false;
  const { replyTo, conversationId } = filters;
  return isFrom(copy, filters) && (replyTo === null || replyTo === copy.replyTo) &&
    (conversationId === null || conversationId === (copy.conversationId ?? copy.messageId));
}

/** Whether a copy is from the sender that some filters name. Mail that upstream wrote has only its sender's alias. */
export function isFrom(copy: Copy, { sender, senderId }: Pick<WaitFilters, "sender" | "senderId">): boolean {
  if (sender === null) return true;
  if (senderId !== null && copy.senderId !== null) return senderId === copy.senderId;
  return sameAlias(sender, copy.fromAlias) || (copy.reach === "repo" && sameAlias(sender, copy.senderClient ?? ""));
}

/** Ends the waits that these copies, which have just been settled, were for. */
export function endFulfilledWaits(store: Store, copies: readonly Copy[]): void {
  for (const [peerId, own] of Map.groupBy(copies, (copy) => copy.peerId)) {
    for (const wait of waitsOf(store, peerId)) if (own.some((copy) => fulfils(copy, wait))) endWait(store, wait);
  }
}
