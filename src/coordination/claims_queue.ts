// Who waits for whom. These rules read no store and change nothing.
import type { Claim } from "../store/claims.ts";
import { type Budget, fold, includes, overlap } from "../util/glob.ts";

/** What a claim is on. */
export type Target = Pick<Claim, "brokerId" | "kind" | "target">;

/** One agent waiting for a claim, or an earlier request, of another's. */
export interface Dependency {
  waiting: Claim;
  blocker: Claim;
}

/** Whether two agents cannot have these at once. */
export function collide(a: Target, b: Target, budget?: Budget): boolean {
  if (a.brokerId !== b.brokerId || a.kind !== b.kind) return false;
  return a.kind === "name" ? a.target === b.target : overlap(a.target, b.target, budget);
}

/** Whether to have `outer` is to have `inner` too. */
export function encloses(outer: Target, inner: Target): boolean {
  if (outer.brokerId !== inner.brokerId || outer.kind !== inner.kind) return false;
  return outer.kind === "name" ? outer.target === inner.target : includes(outer.target, inner.target);
}

/** Whether two targets are the same. */
export function isSameTarget(a: Target, b: Target): boolean {
  return a.brokerId === b.brokerId && a.kind === b.kind && fold(a.target) === fold(b.target);
}

/** What each queued claim waits for: the others' claims on it, and their earlier requests for it. */
export function dependenciesAmong(claims: readonly Claim[], budget?: Budget): Dependency[] {
  return claims.filter(({ state }) => state === "queued").flatMap((waiting) =>
    claims.filter((other) =>
      other.peerId !== waiting.peerId && (other.state === "held" || other.requestId < waiting.requestId) &&
      collide(waiting, other, budget)
    ).map((blocker) => ({ waiting, blocker }))
  );
}

/**
 * The shortest cycle of agents that a request is part of, starting with its own wait. An agent that waits is taken to
 * release nothing, not even what it has yet to be granted.
 */
export function cycleThrough(requestId: number, dependencies: readonly Dependency[]): Dependency[] | undefined {
  const byWaiter = Map.groupBy(dependencies, ({ waiting }) => waiting.peerId);
  const paths = dependencies.filter(({ waiting }) => waiting.requestId === requestId).map((first) => [first]);
  const visited = new Set<number>();
  for (const path of paths) {
    const { peerId } = path.at(-1)!.blocker;
    if (peerId === path[0]!.waiting.peerId) return path;
    if (visited.has(peerId)) continue;
    visited.add(peerId);
    for (const next of byWaiter.get(peerId) ?? []) paths.push([...path, next]);
  }
}

/** What a request waits for directly, each once. */
export function blockersOf(requestId: number, dependencies: readonly Dependency[]): Claim[] {
  const own = dependencies.filter(({ waiting }) => waiting.requestId === requestId);
  return [...new Set(own.map(({ blocker }) => blocker))];
}

/** The held claims that a request waits for, directly or behind earlier requests. */
export function heldAheadOf(requestId: number, dependencies: readonly Dependency[]): Claim[] {
  const requests = new Set([requestId]), held = new Set<Claim>();
  for (const id of requests) {
    for (const blocker of blockersOf(id, dependencies)) {
      if (blocker.state === "held") held.add(blocker);
      else requests.add(blocker.requestId);
    }
  }
  return [...held];
}
