import { pauseOf } from "../../store/brokers.ts";
import { available } from "../../store/inbox.ts";
import type { Copy } from "../../store/messages.ts";
import { type Peer, updatePeer } from "../../store/peers.ts";
import { settingsFor } from "../../store/settings.ts";
import { now, type Store } from "../../store/store.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { fulfils, type Wait, waitsOf } from "../../store/waits.ts";
import { type Conditions, decide, type Decision, isDue, type Moment } from "./policy.ts";

// A receiver repeats an unanswered wake after a minute, so after this long two wakes have failed.
const SECONDS_UNTIL_OVERDUE = 150;

/** Whether a peer has asked not to be disturbed, and that has not run out. */
export function isDoNotDisturb(peer: Peer): boolean {
  return peer.dndSince !== null && (peer.dndUntil === null || peer.dndUntil > now());
}

/** A peer's side of the wake policy, as it stands. */
export function conditionsOf(store: Store, peer: Peer): Conditions & { waits: Wait[] } {
  return {
    waits: waitsOf(store, peer.id),
    ...settingsFor(store, peer.id),
    doNotDisturb: isDoNotDisturb(peer),
    alias: peer.alias,
    paused: peer.brokerKind === "person" ? undefined : pauseOf(store, peer.id),
    wakesSpent: peer.wakesSpent,
  };
}

/** What the policy says of one stored copy. */
export function decisionOn(copy: Copy, conditions: Conditions & { waits: Wait[] }): Decision {
  const awaited = copy.intent === "answer" || copy.intent === "result" ||
    conditions.waits.some((wait) => fulfils(copy, wait));
  return decide({ ...copy, free: Boolean(copy.free), awaited }, conditions);
}

/** The mail that may be handed to a peer at this moment, oldest first. */
export function dueMail(store: Store, peer: Peer, moment: Moment): Generator<Copy> {
  return dueAmong(store, peer, { moment, copies: available(store, peer.id) });
}

/** Those of a peer's copies that may be handed to it at this moment. */
export function* dueAmong(
  store: Store,
  peer: Peer,
  { moment, copies }: { moment: Moment; copies: Iterable<Copy> },
): Generator<Copy> {
  let conditions: ReturnType<typeof conditionsOf> | undefined;
  for (const copy of copies) {
    if (isDue(decisionOn(copy, conditions ??= conditionsOf(store, peer)).verdict, moment)) yield copy;
  }
}

/** The oldest of {@link dueMail}. */
export function firstDue(store: Store, peer: Peer, moment: Moment): Copy | undefined {
  return dueMail(store, peer, moment).next().value;
}

/** Whether an idle peer has long had mail that should have woken it, going by its `oldest` messages. */
export function isOverdue(store: Store, peer: Peer, { oldest = Infinity } = {}): boolean {
  const limit = now() - SECONDS_UNTIL_OVERDUE;
  if (isInTurn(peer.turn) || Math.max(peer.lastActiveAt, peer.turn.delay?.until ?? 0) > limit) return false;
  let conditions: ReturnType<typeof conditionsOf> | undefined;
  return available(store, peer.id).take(oldest).some((copy) =>
    copy.ts <= limit && decisionOn(copy, conditions ??= conditionsOf(store, peer)).verdict === "wake"
  );
}

/** Counts one wake against a peer's budget, unless the message that causes it is free. */
export function spendWake(store: Store, peer: Peer, cause: Copy): void {
  if (!cause.free) updatePeer(store, peer.id, { wakesSpent: peer.wakesSpent + 1 });
}

/** Whether a notice of a conflict may be handed to a peer in the middle of a turn. */
export function hasConflictNotice(store: Store, peer: Peer): boolean {
  return dueMail(store, peer, "tool").some(({ intent }) => intent === "conflict");
}
