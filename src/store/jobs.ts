import { ring } from "./doorbell.ts";
import { now, type SqlBool, type Store } from "./store.ts";

/** How a job stands. */
export type JobState = "running" | "done" | "failed" | "cancelled" | "timed_out";

/** A headless agent that works for a parent, and is a peer meanwhile. */
export interface Job {
  peerId: number;
  id: string;
  parentId: number;
  /** 1 for the job of an agent that is no job itself. */
  depth: number;
  client: string;
  /** The start of its prompt. */
  summary: string;
  startedAt: number;
  deadline: number;
  isCancelled: SqlBool;
  state: JobState;
  endedAt: number | null;
  resultId: string | null;
  /** The worktree that was made for it, until c2c removes that. */
  worktree: string | null;
}

// How often, and how soon after the start, it is checked that a job's runner is still there.
const CHECK_SECONDS = 10;

/** Records a job that is about to start. */
export function insertJob(
  store: Store,
  job: Omit<Job, "startedAt" | "isCancelled" | "state" | "endedAt" | "resultId" | "worktree">,
): void {
  store.insert("jobs", { ...job, startedAt: now(), checkAt: now() + CHECK_SECONDS });
  ring(store, job.parentId); // The parent's receiver must learn when to check.
}

/** Records that a job which had ended is about to run again. */
export function reopenJob(store: Store, job: Pick<Job, "peerId" | "parentId" | "depth" | "deadline">): void {
  store.run(
    `UPDATE jobs SET state = 'running', isCancelled = 0, endedAt = NULL, resultId = NULL,
       startedAt = ?, checkAt = ?, parentId = ?, depth = ?, deadline = ? WHERE peerId = ?`,
    ...[now(), now() + CHECK_SECONDS, job.parentId, job.depth, job.deadline, job.peerId],
  );
  ring(store, job.parentId);
}

/** The job that runs as this peer, if any. */
export function jobOfPeer(store: Store, peerId: number): Job | undefined {
  return store.get<Job>("SELECT * FROM jobs WHERE peerId = ?", peerId);
}

/** A peer's jobs; with no peer, everyone's. Oldest first. */
export function jobsOf(store: Store, parentId?: number): Job[] {
  return store.all<Job>(`SELECT * FROM jobs WHERE ${ofParent(parentId)} ORDER BY peerId`, parentId);
}

/** Those of {@link jobsOf} that are running. */
export function runningJobs(store: Store, parentId?: number): Job[] {
  const sql = `SELECT * FROM jobs INDEXED BY running_jobs WHERE state = 'running' AND ${ofParent(parentId)}`;
  return store.all<Job>(`${sql} ORDER BY peerId`, parentId);
}

/** The newest of {@link jobsOf} that have ended, newest first. */
export function endedJobs(store: Store, { parentId, limit }: { parentId?: number; limit: number }): Job[] {
  const sql = `SELECT * FROM jobs WHERE state != 'running' AND ${ofParent(parentId)} ORDER BY peerId DESC LIMIT ?`;
  return store.all<Job>(sql, parentId, limit);
}

// `coalesce` would keep SQLite from using the index.
function ofParent(parentId: number | undefined): string {
  return parentId === undefined ? "? IS NULL" : "parentId = ?";
}

/** Asks a running job's runner to end it, and likewise for the jobs below it. */
export function requestCancel(store: Store, job: Job): void {
  store.run("UPDATE jobs SET isCancelled = 1 WHERE peerId = ? AND state = 'running'", job.peerId);
  ring(store, job.peerId);
  for (const child of jobsOf(store, job.peerId)) requestCancel(store, child);
}

/** Records how a job ended, and the message that tells its parent. */
export function recordJobEnd(store: Store, job: Job, { state, resultId }: Pick<Job, "state" | "resultId">): void {
  store.run(
    "UPDATE jobs SET state = ?, endedAt = ?, resultId = ? WHERE peerId = ?",
    state,
    now(),
    resultId,
    job.peerId,
  );
}

/** The running jobs whose runner is due for a check. Their next check is put off. */
export function takeJobsToCheck(store: Store): Job[] {
  const sql = "UPDATE jobs SET checkAt = ? WHERE state = 'running' AND checkAt <= ? RETURNING *";
  return store.all<Job>(sql, now() + CHECK_SECONDS, now());
}

/** Records the worktree that was made for a job, or that it has been removed. */
export function recordJobWorktree(store: Store, { peerId }: Job, worktree: string | null): void {
  store.run("UPDATE jobs SET worktree = ? WHERE peerId = ?", worktree, peerId);
}

/** The worktrees that were made for a broker's jobs. Some may have been removed since. */
export function jobWorktrees(store: Store, brokerId: number): { peerId: number; worktree: string }[] {
  return store.all(
    "SELECT peerId, worktree FROM jobs JOIN registrations USING (peerId) WHERE worktree NOTNULL AND brokerId = ?",
    brokerId,
  );
}
