import type { Broker } from "./brokers.ts";
import { recheckClaims } from "./claims.ts";
import { type Peer, registrationsOf } from "./peers.ts";
import type { Store } from "./store.ts";

/** One broker that is to become part of another. */
export interface Merge {
  from: Broker;
  into: Broker;
}

/** The pairs of agents, listed or not, that have the same alias in the two brokers. */
export function namesakesIn(store: Store, { from, into }: Merge): [Peer, Peer][] {
  const inBroker = (id: number, broker: Broker): Peer =>
    registrationsOf(store, id).find(({ brokerId }) => brokerId === broker.id)!;
  return store.all<{ one: number; other: number }>(
    `SELECT a.peerId AS one, b.peerId AS other FROM registrations AS a JOIN registrations AS b USING (alias)
     WHERE a.brokerId = ? AND b.brokerId = ? AND one != other
       AND NOT EXISTS (SELECT 1 FROM peers WHERE id IN (one, other) AND successorId NOTNULL)`,
    into.id,
    from.id,
  ).map(({ one, other }) => [inBroker(one, into), inBroker(other, from)]);
}

/** Moves all that a broker has into another. No alias and no room's name may be in both. Call it inside a write. */
export function moveBroker(store: Store, { from, into }: Merge): void {
  // A session that is in both keeps a registration that is listed, if it has one.
  store.run("UPDATE OR REPLACE registrations SET brokerId = ? WHERE brokerId = ? AND listed", into.id, from.id);
  for (const table of ["registrations", "former_aliases", "rooms", "copies", "clones", "team_members", "todos"]) {
    store.run(`UPDATE OR IGNORE ${table} SET brokerId = ? WHERE brokerId = ?`, into.id, from.id);
  }
  for (const table of ["registrations", "former_aliases", "team_members"]) {
    store.run(`DELETE FROM ${table} WHERE brokerId = ?`, from.id);
  }
  store.run("UPDATE brokers SET mergedInto = ?1 WHERE ?2 IN (id, mergedInto)", into.id, from.id);
  store.run("UPDATE brokers SET paused = 1 WHERE id = ? AND ?", into.id, from.paused);
  store.run("UPDATE claims SET brokerId = ?, isMoved = 1 WHERE brokerId = ?", into.id, from.id);
  recheckClaims(store);
}
