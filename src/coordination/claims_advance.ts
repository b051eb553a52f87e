import { allClaims, type Claim, claimants, deleteClaims, saveClaim } from "../store/claims.ts";
import { isEnded, peerById } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { describeCycle, tellDisplaced, tellGranted, tellLost, tellOfWaiter, tellUnqueued } from "./claims_notices.ts";
import {
  blockersOf,
  collide,
  cycleThrough,
  dependenciesAmong,
  type Dependency,
  heldAheadOf,
  isSameTarget,
} from "./claims_queue.ts";
import { reportIfStalled, SECONDS_UNTIL_STALLED } from "./claims_stalls.ts";
import { describeTargets } from "./claims_wording.ts";

// For how long the claims of a session outlast an end that may only be a change of conversation.
const SECONDS_TO_CONTINUE = 10;
const SECONDS_BETWEEN_STALL_CHECKS = 60;

/**
 * Brings all claims up to date: ends what has run out, breaks cycles, grants what is free and tells those concerned.
 * Call it inside a write. The request in `answered` gets no mail, since its caller is given the outcome.
 */
export function advanceClaims(store: Store, { answered }: { answered?: number } = {}): void {
  const lapses = new Map(claimants(store).map((peerId) => [peerId, lapseOf(store, peerId)]));
  endLapsed(store, lapses);
  const stored = allClaims(store), claims = stored.map((claim) => ({ ...claim }));
  requeueCollisions(store, claims);
  const { dropped, dependencies } = breakCycles(store, claims);
  const granted: Claim[][] = [];
  for (const [requestId, request] of requestsIn(claims)) {
    if (dropped.has(request[0]!) || blockersOf(requestId, dependencies).length > 0) continue;
    for (const claim of request) {
      const isOutdated = (other: Claim): boolean =>
        other.state === "held" && other.peerId === claim.peerId && isSameTarget(other, claim);
      for (const other of claims.filter(isOutdated)) dropped.add(other);
      Object.assign(claim, heldFromNow(claim));
    }
    if (requestId !== answered) granted.push(request);
  }
  const kept = claims.filter((claim) => !dropped.has(claim));
  tellHolders(store, kept, { dependencies, granted });
  for (const claim of kept) claim.checkAt = claim.expiresAt;
  for (const request of requestsIn(kept).values()) watchForStall(store, request, { dependencies, granted });
  deleteClaims(store, [...dropped]);
  for (const [index, claim] of claims.entries()) {
    if (dropped.has(claim)) continue;
    const checkAt = Math.min(claim.checkAt ?? Infinity, lapses.get(claim.peerId)!);
    claim.checkAt = checkAt === Infinity ? null : checkAt;
    if (JSON.stringify(claim) !== JSON.stringify(stored[index])) saveClaim(store, claim);
  }
}

/** A claim as it is when it has just been granted or renewed. */
export function heldFromNow<Some extends Omit<Claim, "id">>(claim: Some): Some {
  const { state, since, forSeconds } = claim, expiresAt = forSeconds === null ? null : now() + forSeconds;
  return { ...claim, state: "held", since: state === "held" ? since : now(), expiresAt, checkAt: expiresAt };
}

/** When a peer's claims end because its session has. */
function lapseOf(store: Store, peerId: number): number {
  const peer = peerById(store, peerId);
  return isEnded(peer) ? peer.turn.since + SECONDS_TO_CONTINUE : Infinity;
}

function endLapsed(store: Store, lapses: ReadonlyMap<number, number>): void {
  for (const [peerId, claims] of Map.groupBy(allClaims(store), ({ peerId }) => peerId)) {
    const expired = claims.filter(({ expiresAt }) => expiresAt !== null && expiresAt <= now());
    const isGone = lapses.get(peerId)! <= now();
    deleteClaims(store, isGone ? claims : expired);
    if (!isGone && expired.length > 0) tellLost(store, expired, "has expired");
  }
}

/** The queued claims by request, in the order of the queue. */
function requestsIn(claims: readonly Claim[]): Map<number, Claim[]> {
  const queued = claims.filter(({ state }) => state === "queued").sort((a, b) => a.requestId - b.requestId);
  return Map.groupBy(queued, ({ requestId }) => requestId);
}

/** Two brokers that have become one may each have granted the same thing. The older claim keeps it. */
function requeueCollisions(store: Store, claims: readonly Claim[]): void {
  const held = claims.filter(({ state }) => state === "held").sort((a, b) => a.since - b.since);
  for (const [index, claim] of held.entries()) {
    const older = held.slice(0, index)
      .filter((other) =>
        (claim.isMoved || other.isMoved) && other.state === "held" && other.peerId !== claim.peerId &&
        collide(claim, other)
      );
    if (older.length === 0) continue;
    Object.assign(claim, { state: "queued", since: now(), expiresAt: null, isWaiterTold: 0, isStallTold: 0 });
    tellDisplaced(store, claim, older);
  }
  for (const claim of claims) claim.isMoved = 0;
}

/** Drops the youngest request of each cycle, and gives who still waits for whom. */
function breakCycles(store: Store, claims: readonly Claim[]): { dropped: Set<Claim>; dependencies: Dependency[] } {
  const dropped = new Set<Claim>();
  let dependencies = dependenciesAmong(claims);
  for (const [requestId, request] of [...requestsIn(claims)].reverse()) {
    const cycle = cycleThrough(requestId, dependencies);
    if (!cycle) continue;
    const lead = `You are no longer queued for ${describeTargets(request)}, since that had become a deadlock`;
    tellUnqueued(store, request[0]!.peerId, `${lead}: ${describeCycle(store, cycle)}.`);
    for (const claim of request) dropped.add(claim);
    dependencies = dependencies.filter(({ waiting, blocker }) => !dropped.has(waiting) && !dropped.has(blocker));
  }
  return { dropped, dependencies };
}

/** What one pass over the queue has found. */
interface Pass {
  dependencies: readonly Dependency[];
  /** The requests that it has granted, and whose owners have yet to hear so. */
  granted: readonly Claim[][];
}

/** A holder hears once that somebody waits, for as long as anybody does. A new holder hears it with its grant. */
function tellHolders(store: Store, claims: readonly Claim[], { dependencies, granted }: Pass): void {
  const waiters = new Map(dependencies.toReversed().map(({ waiting, blocker }) => [blocker, waiting.peerId]));
  const held = claims.filter(({ state }) => state === "held"), fresh = new Set(granted.flat());
  const untold = held.filter((claim) => waiters.has(claim) && !claim.isWaiterTold && !fresh.has(claim));
  for (const own of Map.groupBy(untold, ({ peerId }) => peerId).values()) {
    tellOfWaiter(store, own, waiters.get(own[0]!)!);
  }
  for (const claim of held) claim.isWaiterTold = waiters.has(claim) ? 1 : 0;
  for (const request of granted) tellGranted(store, request);
}

/** Reports a request that has stalled, once for each holder that it waits for, or says when to look again. */
function watchForStall(store: Store, request: readonly Claim[], { dependencies, granted }: Pass): void {
  const { requestId, since, isStallTold } = request[0]!, held = heldAheadOf(requestId, dependencies);
  const hasNewHolder = granted.flat().some((claim) => held.includes(claim));
  const isTold = (isStallTold && !hasNewHolder) || reportIfStalled(store, request, held);
  const checkAt = isTold ? null : Math.max(since + SECONDS_UNTIL_STALLED, now() + SECONDS_BETWEEN_STALL_CHECKS);
  for (const claim of request) Object.assign(claim, { isStallTold: isTold ? 1 : 0, checkAt });
}
