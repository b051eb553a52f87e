import { IS_UNREAD } from "./copy_conditions.ts";
import { ring } from "./doorbell.ts";
import { endUnseen, isHanded } from "./inbox.ts";
import { type Copy, SELECT_COPIES } from "./messages.ts";
import type { Peer } from "./peers.ts";
import { now, type SqlBool, type Store } from "./store.ts";

/** The key of the notices that are true only while their recipient has claims. */
export const CLAIM_NOTICE = "claim";

/** One path, glob or name that an agent holds, or is queued for. */
export interface Claim {
  id: number;
  /** The targets of one call share it, and are granted together. It gives the order of the queue. */
  requestId: number;
  peerId: number;
  /** It is null for what the whole machine shares, such as a port. */
  brokerId: number | null;
  kind: "path" | "name";
  /** A name, or a path or glob relative to the repository. A folder ends in a slash. */
  target: string;
  state: "held" | "queued";
  /** When it was granted or, until then, asked for. */
  since: number;
  /** For how long it lasts once it is granted. */
  forSeconds: number | null;
  expiresAt: number | null;
  /** When the timers next have to look at it. */
  checkAt: number | null;
  /** Its holder has been told that somebody waits for it. */
  isWaiterTold: SqlBool;
  /** It is queued, and has been reported as getting nowhere. */
  isStallTold: SqlBool;
  /** It has come from another broker, and has yet to be compared with the claims of this one. */
  isMoved: SqlBool;
}

/** The claims in force and the queued requests that the agents of a broker can see, oldest first. */
export function claimsIn(store: Store, brokerId: number): Claim[] {
  return store.all<Claim>(
    "SELECT * FROM claims WHERE coalesce(brokerId, ?1) = ?1 AND (expiresAt ISNULL OR expiresAt > ?2) ORDER BY id",
    brokerId,
    now(),
  );
}

/** Every claim and queued request on this machine, oldest first, with those that have run out. */
export function allClaims(store: Store): Claim[] {
  return store.all<Claim>("SELECT * FROM claims ORDER BY id");
}

/** What a peer holds or is queued for, oldest first. */
export function claimsOf(store: Store, peerId: number): Claim[] {
  const sql = "SELECT * FROM claims WHERE peerId = ? AND (expiresAt ISNULL OR expiresAt > ?) ORDER BY id";
  return store.all<Claim>(sql, peerId, now());
}

/** The peers that hold a claim or are queued for one. */
export function claimants(store: Store): number[] {
  return store.all<{ peerId: number }>("SELECT DISTINCT peerId FROM claims").map(({ peerId }) => peerId);
}

/** Whether the timers have work to do on claims. */
export function areClaimsDue(store: Store): boolean {
  return store.get("SELECT 1 FROM claims WHERE checkAt <= ? LIMIT 1", now()) !== undefined;
}

/** A request id that comes after all others. */
export function nextRequestId(store: Store): number {
  return store.get<{ id: number }>("SELECT coalesce(max(requestId), 0) + 1 AS id FROM claims")!.id;
}

/** Stores a claim, in place of the one with its id if it has one. */
export function saveClaim(store: Store, claim: Omit<Claim, "id"> & { id?: number }): void {
  store.insert("claims", { ...claim }, { replace: true });
}

/** Deletes claims, and leaves the queue for the caller to advance. */
export function deleteClaims(store: Store, claims: readonly Claim[]): void {
  for (const { id } of claims) store.run("DELETE FROM claims WHERE id = ?", id);
  for (const id of new Set(claims.map(({ peerId }) => peerId))) withdrawOutdatedNotices(store, id);
}

/** Ends all that a peer holds or is queued for. */
export function endClaimsOf(store: Store, peerId: number): void {
  store.write(() => {
    if (store.run("DELETE FROM claims WHERE peerId = ?", peerId).changes === 0) return;
    withdrawOutdatedNotices(store, peerId);
    recheckClaims(store);
  });
}

/** Ends a peer's claims in a broker that no longer lists it, and all of them if none does. */
export function endUnlistedClaims(store: Store, { id, brokerId }: Peer): void {
  const sql = `DELETE FROM claims WHERE peerId = ?1
    AND (brokerId = ?2 OR NOT EXISTS (SELECT 1 FROM registrations WHERE peerId = ?1 AND listed))`;
  store.write(() => {
    if (store.run(sql, id, brokerId).changes === 0) return;
    withdrawOutdatedNotices(store, id);
    recheckClaims(store);
  });
}

/** Makes the timers look at every claim, and has those who are queued run them. Hooks need no rules for this. */
export function recheckClaims(store: Store): void {
  const due = store.all<Pick<Claim, "peerId" | "state">>("UPDATE claims SET checkAt = 0 RETURNING peerId, state");
  for (const id of new Set(due.filter(({ state }) => state === "queued").map(({ peerId }) => peerId))) ring(store, id);
}

/** Otherwise an agent that starts again would be woken to hear that it holds what has long passed to another. */
function withdrawOutdatedNotices(store: Store, peerId: number): void {
  if (claimsOf(store, peerId).length > 0) return;
  const sql = `${SELECT_COPIES} WHERE peerId = ? AND ${IS_UNREAD} AND senderId ISNULL AND key = ?`;
  endUnseen(store, store.all<Copy>(sql, peerId, CLAIM_NOTICE).filter((copy) => !isHanded(copy)), "withdrawn");
}
