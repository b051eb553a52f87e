import { decodeBody, encodeBody } from "./bodies.ts";
import { now, type SqlBool, type Store } from "./store.ts";

/** Mail with a due time. With neither `cron` nor `everySeconds` it fires once. */
export interface Schedule {
  id: string;
  /** What its owner calls it, if it was made with `schedule set`. */
  name: string | null;
  ownerId: number;
  targetId: number;
  kind: "notify" | "ask" | "note";
  text: string;
  enabled: SqlBool;
  /** c2c has switched it off, until its owner and its target are both back. */
  isSuspended: SqlBool;
  /** The next slot. */
  dueAt: number;
  cron: string | null;
  /** The zone of `cron`. */
  timeZone: string | null;
  everySeconds: number | null;
  /** A slot that finds the target working is skipped. */
  onlyWhenIdle: SqlBool;
  /** The message of its latest firing. */
  lastMessageId: string | null;
}

// The next slot was chosen at a time that has not come yet, so the clock has gone back since.
const IS_AHEAD_OF_THE_CLOCK =
  "coalesce(dueAt - everySeconds, (SELECT ts FROM messages WHERE messageId = lastMessageId)) > ? + 1";

/** Adds a schedule, or replaces the one with its id. */
export function saveSchedule(store: Store, schedule: Schedule): void {
  store.insert("schedules", { ...schedule, text: encodeBody(schedule.text) }, { replace: true });
}

/** Removes a schedule. What it has already sent stays. */
export function deleteSchedule(store: Store, { id }: Schedule): void {
  store.run("DELETE FROM schedules WHERE id = ?", id);
}

/** The schedules that a peer made or that are aimed at it; with no peer, all. Soonest first. */
export function schedulesOf(store: Store, peerId?: number): Schedule[] {
  return select(store, "coalesce(? IN (ownerId, targetId), 1)", peerId);
}

/** Removes the schedules that are switched off, and whose owner or target had ended by a time. */
export function deleteAbandonedSchedules(store: Store, endedBy: number): void {
  store.run(
    `DELETE FROM schedules WHERE NOT enabled AND EXISTS (
       SELECT 1 FROM turn_states WHERE peerId IN (ownerId, targetId) AND state = 'ended' AND since < ?)`,
    endedBy,
  );
}

/** The schedules whose slot has come. */
export function schedulesDueBy(store: Store, time: number): Schedule[] {
  return select(store, "enabled AND dueAt <= ?", time);
}

/** The repeating schedules that would be silent until the clock had caught up with them. */
export function schedulesAheadOf(store: Store, time: number): Schedule[] {
  return select(store, `enabled AND ${IS_AHEAD_OF_THE_CLOCK}`, time);
}

/** When a schedule, an ask's expiry, a claim or the check of a job next calls for something to be done. */
export function nextDueAt(store: Store): number {
  return store.get<{ time: number | null }>(
    `SELECT min(time) AS time FROM (
       SELECT iif(${IS_AHEAD_OF_THE_CLOCK}, 0, dueAt) AS time FROM schedules WHERE enabled
       UNION ALL SELECT min(expiresAt) FROM asks WHERE outcome IS NULL
       UNION ALL SELECT min(staleAt) FROM messages WHERE staleAt NOTNULL AND voidedAs IS NULL
       UNION ALL SELECT min(checkAt) FROM claims
       UNION ALL SELECT checkAt FROM jobs WHERE state = 'running')`,
    now(),
  )!.time ?? Infinity;
}

function select(store: Store, condition: string, value: number | undefined): Schedule[] {
  return store.all<Omit<Schedule, "text"> & { text: Uint8Array }>(
    `SELECT * FROM schedules WHERE ${condition} ORDER BY NOT enabled, dueAt`,
    value,
  ).map((row) => ({ ...row, text: decodeBody(row.text) }));
}
