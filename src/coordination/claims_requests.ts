// Claiming and releasing. Each is one write, which does all that was asked or nothing.
import { allClaims, type Claim, claimsOf, deleteClaims, nextRequestId, saveClaim } from "../store/claims.ts";
import { ring } from "../store/doorbell.ts";
import type { Peer } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { UserError } from "../util/errors.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { advanceClaims, heldFromNow } from "./claims_advance.ts";
import { describeCycle, tellLost, tellUnqueued } from "./claims_notices.ts";
import {
  blockersOf,
  collide,
  cycleThrough,
  dependenciesAmong,
  encloses,
  isSameTarget,
  type Target,
} from "./claims_queue.ts";
import { describeBlockers, describeTargets } from "./claims_wording.ts";

/** How many claims one agent may have, held and queued together. */
export const MAX_CLAIMS = 100;

// Every pass over the queue compares its globs again while the store is locked, so their cost is limited as they come.
const MAX_COMPARISON_STEPS = 200_000;

/** What one call asks for. */
export interface ClaimRequest {
  targets: readonly Target[];
  forSeconds?: number;
  /** If it cannot be granted now, it waits its turn. */
  mayQueue: boolean;
}

/** Where a request stands: the caller's claims on its targets, and those of others that are in the way. */
export interface Standing {
  claims: Claim[];
  blockers: Claim[];
}

/** Grants, renews or queues a request. It gives the blockers and changes nothing if it may do none of those. */
export function requestClaims(store: Store, peer: Peer, request: ClaimRequest): Standing {
  const targets = request.targets.filter((one, at, all) => all.findIndex((other) => isSameTarget(one, other)) === at);
  return store.write(() => {
    advanceClaims(store);
    const own = claimsOf(store, peer.id), { held = [], queued = [] } = Object.groupBy(own, ({ state }) => state);
    // What the caller has already is not queued behind those who wait for the caller.
    const { had = [], wanted = [] } = Object.groupBy(
      targets,
      (target) => held.some((claim) => encloses(claim, target)) ? "had" : "wanted",
    );
    const earlier = requestFor(wanted, queued), requestId = earlier?.[0]?.requestId ?? nextRequestId(store);
    const draft = (target: Target, id: number): Claim => ({
      ...target,
      ...{ id, requestId, peerId: peer.id, state: "queued", since: now(), forSeconds: null },
      ...{ expiresAt: null, checkAt: null, isWaiterTold: 0, isStallTold: 0, isMoved: 0 },
    });
    const existing = allClaims(store);
    let lastId = existing.at(-1)?.id ?? 0;
    const added = earlier ? [] : wanted.map((target) => draft(target, ++lastId));
    const budget = { steps: MAX_COMPARISON_STEPS }, dependencies = dependenciesAmong([...existing, ...added], budget);
    if (budget.steps < 0 && added.some(({ kind }) => kind === "path")) {
      throw new UserError(
        "There are too many globs to compare with the others' claims: claim a folder, or fewer globs",
      );
    }
    const blockers = blockersOf(requestId, dependencies), cycle = cycleThrough(requestId, dependencies);
    if (cycle) {
      throw refusal(
        `Cannot claim ${describeTargets(wanted)}: ${describeBlockers(store, blockers)}. To wait would be a deadlock, ` +
          `in which ${describeCycle(store, cycle)}`,
      );
    }
    if (blockers.length > 0 && !request.mayQueue) return { claims: [], blockers };

    const timed = (claim: Claim): Claim => ({ ...claim, forSeconds: request.forSeconds ?? claim.forSeconds });
    for (const target of had) {
      saveClaim(
        store,
        heldFromNow(timed(held.find((claim) => isSameTarget(claim, target)) ?? draft(target, ++lastId))),
      );
    }
    for (const claim of earlier ?? added) saveClaim(store, timed(claim));
    advanceClaims(store, { answered: requestId });
    const claims = claimsOf(store, peer.id);
    if (claims.length > MAX_CLAIMS) throw tooManyClaims();
    // Its receiver learns from this when to run the timers next.
    if (blockers.length > 0 || claims.some(({ expiresAt }) => expiresAt !== null)) ring(store, peer.id);
    return { claims: claims.filter((claim) => targets.some((target) => isSameTarget(claim, target))), blockers };
  });
}

/** The error for more than {@link MAX_CLAIMS}. */
export function tooManyClaims(): UserError {
  return new UserError(
    `An agent may have ${MAX_CLAIMS} claims at most: claim a folder or a quoted glob such as 'src/*.ts', or release some`,
  );
}

/** An error that quotes peers. */
export function refusal(message: string, json?: object): UserError {
  return new UserError(escapeUntrustedLine(message), { json });
}

/**
 * Ends the caller's claims and requests within some targets, or all of them. For the person, a target ends the claims
 * of whoever holds it or, if nobody does, the requests for it.
 */
export function releaseClaims(store: Store, peer: Peer, targets?: readonly Target[]): Claim[] {
  return store.write(() => {
    advanceClaims(store);
    const all = allClaims(store);
    const released = targets
      ? [...new Set(targets.flatMap((target) => releasable(store, target, { peer, all })))]
      : claimsOf(store, peer.id);
    deleteClaims(store, released);
    const ofOthers = released.filter(({ peerId }) => peerId !== peer.id);
    for (const claims of Map.groupBy(ofOthers, ({ peerId, state }) => `${peerId} ${state}`).values()) {
      const { peerId, state } = claims[0]!;
      if (state === "held") tellLost(store, claims, `was released by ${peer.alias}`);
      else tellUnqueued(store, peerId, `${peer.alias} has taken you out of the queue for ${describeTargets(claims)}.`);
    }
    advanceClaims(store);
    return released;
  });
}

/** The queued request that asks for all of some targets already, and so keeps its place. */
function requestFor(targets: readonly Target[], queued: readonly Claim[]): Claim[] | undefined {
  if (targets.length === 0) return undefined;
  return Map.groupBy(queued, ({ requestId }) => requestId).values()
    .find((request) => targets.every((target) => request.some((claim) => isSameTarget(claim, target))));
}

function releasable(store: Store, target: Target, { peer, all }: { peer: Peer; all: readonly Claim[] }): Claim[] {
  // A path may have become a file or a folder since it was claimed.
  const wide = target.kind === "path" ? { ...target, target: target.target.replace(/\/?$/, "/") } : target;
  const within = all.filter((claim) => encloses(target, claim) || encloses(wide, claim));
  const isOwn = ({ peerId }: Claim): boolean => peerId === peer.id;
  const held = within.filter(({ state }) => state === "held");
  const chosen = peer.brokerKind !== "person" ? within.filter(isOwn) : held.length > 0 ? held : within;
  if (chosen.length > 0) return chosen;
  const own = all.filter(isOwn), others = all.filter((claim) => !isOwn(claim) && collide(claim, target));
  const facts = [
    own.length > 0 ? `You have ${describeTargets(own)}, which a bare \`c2c release\` ends` : "You have no claims",
    ...others.length > 0 ? [`${describeBlockers(store, others)}, which only its holder or your user can release`] : [],
  ];
  throw refusal(`Nothing was released, since you have no claim on ${describeTargets([target])}. ${facts.join(". ")}`);
}
