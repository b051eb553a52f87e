import { reportAbsence } from "../../coordination/absence.ts";
import { remindOfAsks } from "../../coordination/open_work.ts";
import { hasReceiver } from "../../identity/liveness.ts";
import { endClaimsOf, recheckClaims } from "../../store/claims.ts";
import { clearPending, markPending, ring } from "../../store/doorbell.ts";
import { forgetClientHistory } from "../../store/inbox.ts";
import { type Peer, peerById, refundWakes, updatePeer } from "../../store/peers.ts";
import { discardPreparedAnswer } from "../../store/prepared_answers.ts";
import { now, type Store } from "../../store/store.ts";
import { isInTurn, saveTurn, type Turn } from "../../store/turn_states.ts";
import { firstDue, spendWake } from "../policy/due.ts";
import { capture } from "./capture.ts";
import type { Effect, TurnEvent } from "./events.ts";
import { factsOf, type Reporting } from "./facts.ts";
import {
  type BatchLimits,
  type Handover,
  handOver,
  leaseCarried,
  releaseHanded,
  settleHanded,
  teachingOf,
} from "./handover.ts";
import { preparedPromptOf } from "./prepared.ts";
import { step } from "./step.ts";

/** The client at the other end of an event, for those that may hand mail over. */
export type Recipient = Reporting & BatchLimits;

/** The outcome of an event. */
export interface Report {
  turn: Turn;
  hasChanged: boolean;
  /** The mail that was handed over, if the event called for a handover. */
  batch?: Handover;
  /** The ids of what a `settle` has settled. */
  settled: string[];
}

const WAKES_REFUNDED_BY_A_NEIGHBOURS_PROMPT = 5;
const STARTS_OR_ENDS_A_TURN: readonly TurnEvent["type"][] = ["prompt", "stop", "abort", "fail"];

/** Applies an event to a session, in one transaction. Nothing else changes turn state. */
export function reportEvent(
  store: Store,
  peerId: number,
  event: TurnEvent,
  recipient?: Recipient,
): Report {
  return store.write(() => {
    recordPreparedPrompt(store, peerId);
    return applyEvent(store, peerId, { event, recipient });
  });
}

/** Stores the prompt that a hook's shell has answered by itself, if there is one. No other report of it will come. */
export function recordPreparedPrompt(store: Store, peerId: number): void {
  store.write(() => {
    const event = preparedPromptOf(store, peerById(store, peerId));
    if (event) applyEvent(store, peerId, { event });
  });
}

function applyEvent(
  store: Store,
  peerId: number,
  { event, recipient }: { event: TurnEvent; recipient?: Recipient },
): Report {
  const before = peerById(store, peerId);
  const isTurnEvent = STARTS_OR_ENDS_A_TURN.includes(event.type);
  const carries = event.type === "prompt" ? event.carries : undefined;
  const { turn, effects } = step(before.turn, event, factsOf(store, before, { reporting: recipient, carries }));
  const hasChanged = JSON.stringify(turn) !== JSON.stringify(before.turn);
  if (hasChanged) {
    saveTurn(store, peerId, turn);
    const isSameWake = turn.state === "waking" && turn.since === before.turn.since;
    if (before.turn.state === "waking" && !isSameWake) discardPreparedAnswer(store, before);
    if (isTurnEvent) updatePeer(store, peerId, { lastActiveAt: now() });
  }
  const report: Report = { turn, hasChanged, settled: [] };
  const peer = { ...before, turn };
  for (const effect of effects) apply(store, effect, { peer, recipient, report });
  if (event.type === "end" && event.mayContinue) recheckClaims(store);
  else if (event.type === "end") endClaimsOf(store, peerId);
  if (effects.length > 0 && isTurnEvent && !isInTurn(turn) && !firstDue(store, peer, "tool")) {
    clearPending(store, peer);
  }
  return report;
}

/** Ends a session, unless another process has resumed it since `peer` was read. */
export function endSession(store: Store, peer: Peer): void {
  store.write(() => {
    if (peerById(store, peer.id).pid === peer.pid) reportEvent(store, peer.id, { type: "end" });
  });
}

function apply(store: Store, effect: Effect, scope: { peer: Peer; recipient?: Recipient; report: Report }): void {
  const { peer, recipient, report } = scope;
  switch (effect.type) {
    case "handOver":
      if (!recipient) throw new TypeError("An event that hands mail over needs a recipient");
      return void (report.batch = handOver(store, peer, { ...recipient, moment: effect.moment }));
    case "lease":
      return leaseCarried(store, peer, effect.ids);
    case "settle":
      return void (report.settled = settleHanded(store, peer, effect.ids));
    case "release":
      return releaseHanded(store, peer, effect);
    case "forgetHistory":
      return forgetClientHistory(store, peer.id);
    case "spendWake": {
      const cause = firstDue(store, peer, "idle");
      return void (cause && spendWake(store, peer, cause));
    }
    case "refundWake":
      return updatePeer(store, peer.id, { wakesSpent: Math.max(0, peer.wakesSpent - 1) });
    case "creditPrompt":
      peer.wakesSpent = 0; // The effects that follow go by the full budget.
      updatePeer(store, peer.id, { wakesSpent: 0, guardReported: false });
      for (const id of refundWakes(store, peer.brokerId, WAKES_REFUNDED_BY_A_NEIGHBOURS_PROMPT)) ring(store, id);
      return;
    case "remind":
      return remindOfAsks(store, peer, { ...teachingOf(recipient ?? { form: "quotes" }), isRetry: effect.isRetry });
    case "captureStart":
    case "captureEnd":
      return capture(store, peer, effect);
    case "markPending":
      return markPending(store, peer);
    case "ring":
      if (firstDue(store, peer, "idle")) ring(store, peer.id);
      return;
    case "retire":
      reportAbsence(store, peer.id);
      if (hasReceiver(store, peer)) ring(store, peer.id);
      return store.afterCommit(() => clearPending(store, peer));
  }
}
