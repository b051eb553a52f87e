// What it means to hold a to-do: a copy of its message, and an open ask. Each function runs inside a write.
import { askOf, deleteAsk, excerptOf, insertAsk, unreadOfAsk } from "../store/asks.ts";
import { ring } from "../store/doorbell.ts";
import { endUnseen, isHanded, unread } from "../store/inbox.ts";
import { type Copy, insertCopy, messageById, uniqueShortId } from "../store/messages.ts";
import { addressedTo, notify } from "../store/notices.ts";
import { type Peer, peerById, registrationsOf } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { hasKeeper, markLeftovers, type TeamMember, teamMembers } from "../store/team.ts";
import { type Todo, updateTodo } from "../store/todos.ts";
import { sameAlias } from "../util/names.ts";
import { noticeIfForPerson } from "./desktop_notice.ts";

/** When the ask of a to-do expires, which is in the year 9999. */
const NEVER = 253_402_214_400;

/** A to-do's short id and the start of its text, for a notice. */
export function nameTodo(store: Store, todo: Todo): string {
  return `${uniqueShortId(store, todo.messageId)} "${excerptOf(store, todo)}"`;
}

/** A peer as a broker lists it, if it does. */
export function listedIn(store: Store, brokerId: number, peerId: number): Peer | undefined {
  return registrationsOf(store, peerId).find((peer) => peer.brokerId === brokerId && peer.listed);
}

/** The place in a broker's team that a peer fills. */
export function memberOf(store: Store, brokerId: number, peerId: number): TeamMember | undefined {
  const alias = registrationsOf(store, peerId).find((peer) => peer.brokerId === brokerId)?.alias;
  return teamMembers(store, brokerId).find((member) => sameAlias(member.alias, alias ?? ""));
}

/** Whether the team's keeper commits and merges a peer's work. */
export function isKeptBy(store: Store, brokerId: number, peerId: number): boolean {
  return Boolean(memberOf(store, brokerId, peerId)?.isAutoMerged) && hasKeeper(store, brokerId);
}

/** Makes a peer the holder of a to-do that has none, and mails it the to-do with a note, if there is one. */
export function hold(
  store: Store,
  todo: Todo,
  { holder, note, state = "held" }: { holder: Peer; note?: string; state?: "held" | "human" },
): Todo {
  const message = messageById(store, todo.messageId)!;
  insertCopy(store, message, addressedTo(holder));
  ring(store, holder.id);
  insertAsk(store, message, { askerId: todo.askerId, assigneeId: holder.id, expiresAt: NEVER });
  if (note) notify(store, holder.id, { body: note, replyTo: todo.messageId, addressed: false });
  if (state === "human") noticeIfForPerson(store, askOf(store, message)!);
  const branch = todo.assigneeId === holder.id ? todo.branch : null;
  return updateTodo(store, todo, { state, assigneeId: holder.id, branch, goneAt: null, isDelayTold: 0 });
}

/** A holder's unread copy of a to-do, and the notes that came with it. */
export function unreadOfTodo(store: Store, todo: Todo): Copy[] {
  return unread(store, todo.assigneeId!).filter(({ messageRow, replyTo, senderId, addressed }) =>
    messageRow === todo.messageRow || (replyTo === todo.messageId && senderId === null && !addressed)
  ).toArray();
}

/** Ends the ask of a to-do, and withdraws what its holder has not read of it. The caller sets the next state. */
export function letGo(store: Store, todo: Todo): void {
  const ask = askOf(store, todo);
  if (!ask) return;
  const copies = unreadOfTodo(store, todo).filter((copy) => !isHanded(copy));
  endUnseen(store, [...copies, ...unreadOfAsk(store, ask)], "withdrawn");
  deleteAsk(store, ask);
  ring(store, ask.assigneeId);
}

/** {@link letGo}, for a to-do that its holder has not finished, and whose work may lie in that agent's worktree. */
export function takeAway(store: Store, todo: Todo): void {
  const { brokerId, assigneeId } = todo;
  if (assigneeId === null) return;
  letGo(store, todo);
  // While the team is down there is no keeper, and the next one must still find the mark.
  const member = memberOf(store, brokerId, assigneeId);
  if (member?.isAutoMerged) markLeftovers(store, { brokerId, alias: member.alias }, true);
}

/** The alias of a to-do's holder. */
export function holderAlias(store: Store, { brokerId, assigneeId }: Todo): string {
  return (listedIn(store, brokerId, assigneeId!) ?? peerById(store, assigneeId!)).alias;
}
