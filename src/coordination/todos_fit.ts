// Who may have which to-do.
import { peerIdOfAgent } from "../store/agents.ts";
import { aliasOwner, type Peer } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { hasKeeper, type TeamMember, teamMembers } from "../store/team.ts";
import { type Fit, readyTodosFor, type Todo, todosHeldBy } from "../store/todos.ts";
import { listedIn, memberOf } from "./todos_holding.ts";

/** An agent of a broker, with its place in that broker's team if it has one. */
export interface Taker {
  peer: Peer;
  member?: TeamMember;
}

/** A peer as a taker of a broker's to-dos. */
export function takerOf(store: Store, brokerId: number, peer: Peer): Taker {
  return { peer, member: memberOf(store, brokerId, peer.id) };
}

/** The agents that fill the places of a broker's team. */
export function membersIn(store: Store, brokerId: number): Taker[] {
  return teamMembers(store, brokerId).flatMap((member) => {
    const peer = aliasOwner(store, brokerId, member.alias);
    return peer ? [{ peer, member }] : [];
  });
}

/** Whether a to-do is for somebody. The person fits them all. */
export function fits(todo: Todo, taker: Taker): boolean {
  if (taker.peer.brokerKind === "person") return true;
  const { peerId, audiences } = fitOf(taker);
  return todo.targetId === null ? audiences.includes(todo.audience?.toLowerCase() ?? "") : todo.targetId === peerId;
}

/** Whether a peer has given a to-do up. */
export function hasRefused(store: Store, todo: Todo, { id }: Peer): boolean {
  return todo.formerHolders.some(({ hasRefused, agentId }) => hasRefused && peerIdOfAgent(store, agentId) === id);
}

/** The oldest ready to-do that somebody may have. With `isOffer`, an agent outside the team must be named by it. */
export function nextFor(
  store: Store,
  taker: Taker,
  { brokerId, isOffer }: { brokerId: number; isOffer?: boolean },
): Todo | undefined {
  const fit = isOffer && !taker.member ? { peerId: taker.peer.id, audiences: [] } : fitOf(taker);
  return readyTodosFor(store, brokerId, fit).find((todo) => !hasRefused(store, todo, taker.peer));
}

/** Those who are woken for a to-do, if they are free and have not refused it. */
export function candidatesFor(store: Store, todo: Todo, members = membersIn(store, todo.brokerId)): Taker[] {
  if (todo.targetId === null) return members.filter((taker) => fits(todo, taker));
  const peer = listedIn(store, todo.brokerId, todo.targetId);
  return peer ? [takerOf(store, todo.brokerId, peer)] : [];
}

/** Why somebody is to be given no to-do now, in words that follow its alias. */
export function whyOccupied(store: Store, brokerId: number, { peer, member }: Taker): string | undefined {
  const [held] = todosHeldBy(store, peer.id);
  if (held) return held.state === "merging" ? "waits for its last to-do to be merged" : "holds another to-do";
  if (member?.hasLeftovers && hasKeeper(store, brokerId)) return "has unfinished work that is being put aside";
}

function fitOf({ peer, member }: Taker): Fit {
  const general = !member || member.takesTodos ? ["", peer.client] : [];
  const audiences = [member?.alias ?? peer.alias, member?.role || null, ...general];
  return { peerId: peer.id, audiences: audiences.flatMap((word) => word?.toLowerCase() ?? []) };
}
