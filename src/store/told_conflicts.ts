import type { Store } from "./store.ts";

/** A file of which an agent has been sent a notice, so that it gets no second one. */
export interface ToldConflict {
  /** The broker whose watcher sent it. */
  brokerId: number;
  peerId: number;
  /** With what the file collides. */
  subject: string;
  path: string;
  /** In how many places, at most. */
  hunks: number;
  /** Stands for what the two sides held, when that was last seen. */
  digest: string;
  messageId: string;
  /** Since when the collision has not been there. */
  goneAt: number | null;
}

/** What a broker's watcher has told. */
export function toldIn(store: Store, brokerId: number): ToldConflict[] {
  return store.all<ToldConflict>("SELECT * FROM told_conflicts WHERE brokerId = ?", brokerId);
}

/** Adds a record, or replaces the one for the same agent, subject and file. */
export function saveTold(store: Store, told: ToldConflict): void {
  store.insert("told_conflicts", { ...told }, { replace: true });
}

/** Removes a record. */
export function forgetTold(store: Store, { brokerId, peerId, subject, path }: ToldConflict): void {
  const key = "brokerId = ? AND peerId = ? AND subject = ? AND path = ?";
  store.run(`DELETE FROM told_conflicts WHERE ${key}`, brokerId, peerId, subject, path);
}
