// A session is dormant once housekeeping has tidied up after its end. Storing any new turn state undoes that.
import type { Store } from "./store.ts";

const ENDED_AND_NOT_DORMANT = "FROM turn_states INDEXED BY recent_sessions WHERE NOT isDormant AND state = 'ended'";

/** When the first session ended that is not dormant yet. */
export function earliestUntidiedEnd(store: Store): number {
  return store.get<{ time: number | null }>(`SELECT min(since) AS time ${ENDED_AND_NOT_DORMANT}`)!.time ?? Infinity;
}

/** Some sessions that had ended by a time and are not dormant yet, earliest first. */
export function untidiedSessions(store: Store, { endedBy, limit }: { endedBy: number; limit: number }): number[] {
  const sql = `SELECT peerId ${ENDED_AND_NOT_DORMANT} AND since <= ? ORDER BY since LIMIT ?`;
  return store.all<{ peerId: number }>(sql, endedBy, limit).map(({ peerId }) => peerId);
}

/** Takes an ended session out of the index that everyday commands read. */
export function markDormant(store: Store, peerId: number): void {
  store.run("UPDATE turn_states SET isDormant = 1 WHERE peerId = ?", peerId);
}
