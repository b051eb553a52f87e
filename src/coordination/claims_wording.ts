// How claims are named to a model. Targets and tasks are peers' text, so each is quoted.
import type { Claim } from "../store/claims.ts";
import { type Peer, peerById } from "../store/peers.ts";
import { now, type Store } from "../store/store.ts";
import { firstOf } from "../util/lists.ts";

const MOST_NAMED = 5;

/** Some targets, on one line. */
export function describeTargets(claims: readonly Pick<Claim, "kind" | "target">[]): string {
  const names = claims.map(({ kind, target }) => `${kind === "name" ? "the name " : ""}${JSON.stringify(target)}`);
  return firstOf(names, { most: MOST_NAMED });
}

/** A peer's alias, with its task if it has one. */
export function describePeer({ alias, task }: Peer): string {
  return task ? `${alias} (task: ${JSON.stringify(task)})` : alias;
}

/** Who holds some claims, and who is queued for them. */
export function describeBlockers(store: Store, blockers: readonly Claim[]): string {
  const holdersFirst = blockers.toSorted((a, b) => a.state.localeCompare(b.state));
  const groups = [...Map.groupBy(holdersFirst, ({ peerId, state }) => `${peerId} ${state}`).values()];
  const clauses = groups.slice(0, MOST_NAMED).map((claims) => {
    const { peerId, state } = claims[0]!, end = Math.max(...claims.map(({ expiresAt }) => expiresAt ?? Infinity));
    const verb = state === "held" ? "holds" : "is ahead in the queue for";
    const rest = end === Infinity ? "" : ` for another ${describeSeconds(end - now())}`;
    return `${describePeer(peerById(store, peerId))} ${verb} ${describeTargets(claims)}${rest}`;
  });
  return [...clauses, ...groups.length > MOST_NAMED ? ["more are in the way"] : []].join("; ");
}

/** A length of time, roughly. */
export function describeSeconds(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 90 * 60 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}
