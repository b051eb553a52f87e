import type { Store } from "./store.ts";

/** A file of which an agent has been sent a notice, so that it gets no second one. */
export interface ToldConflict {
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

/** What the agents of a broker have been told. */
export function toldIn(store: Store, brokerId: number): ToldConflict[] {
  return store.all<ToldConflict>(
    `SELECT * FROM told_conflicts AS told
     WHERE EXISTS (SELECT 1 FROM registrations WHERE peerId = told.peerId AND brokerId = ?)`,
    brokerId,
  );
}

/** Adds a record, or replaces the one for the same agent, subject and file. */
export function saveTold(store: Store, told: ToldConflict): void {
  store.insert("told_conflicts", { ...told }, { replace: true });
}

/** Removes a record. */
export function forgetTold(store: Store, { peerId, subject, path }: ToldConflict): void {
  store.run("DELETE FROM told_conflicts WHERE peerId = ? AND subject = ? AND path = ?", peerId, subject, path);
}
