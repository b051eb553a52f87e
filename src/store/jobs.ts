import { ring } from "./doorbell.ts";
import { isLocked } from "./locks.ts";
import { isInboxFull, post } from "./mail.ts";
import { unlist } from "./names.ts";
import { addressedTo } from "./notices.ts";
import { peerById } from "./peers.ts";
import { type Flag, now, type Store } from "./store.ts";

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
  isCancelled: Flag;
  state: JobState;
  endedAt: number | null;
  resultId: string | null;
}

// How often, and how soon after the start, it is checked that a job's runner is still there.
const CHECK_SECONDS = 10;

/** Records a job that is about to start. */
export function insertJob(
  store: Store,
  job: Omit<Job, "startedAt" | "isCancelled" | "state" | "endedAt" | "resultId">,
): void {
  store.insert("jobs", { ...job, startedAt: now(), checkAt: now() + CHECK_SECONDS });
  ring(store, job.parentId); // So that its receiver learns when to check.
}

/** The job that a peer is. */
export function jobOfPeer(store: Store, peerId: number): Job | undefined {
  return store.get<Job>("SELECT * FROM jobs WHERE peerId = ?", peerId);
}

/** A peer's jobs; with no peer, everyone's. Oldest first. */
export function jobsOf(store: Store, parentId?: number): Job[] {
  return store.all<Job>("SELECT * FROM jobs WHERE parentId = coalesce(?, parentId) ORDER BY peerId", parentId);
}

/** Whether a sender may write to a peer. A job reaches only its parent, its siblings and its own jobs. */
export function mayWrite(store: Store, { senderId, peerId }: { senderId: number; peerId: number }): boolean {
  const job = jobOfPeer(store, senderId);
  if (!job || peerId === job.parentId || peerId === senderId) return true;
  const parentId = jobOfPeer(store, peerId)?.parentId;
  return parentId === job.parentId || parentId === senderId;
}

/** Asks a running job's runner to end it, and likewise for the jobs below it. */
export function requestCancel(store: Store, job: Job): void {
  store.run("UPDATE jobs SET isCancelled = 1 WHERE peerId = ? AND state = 'running'", job.peerId);
  ring(store, job.peerId);
  for (const child of jobsOf(store, job.peerId)) requestCancel(store, child);
}

/** Ends a job and mails its parent, once. It says whether it could: the parent's inbox may be full. */
export function finishJob(store: Store, job: Job, { state, report }: { state: JobState; report: string }): boolean {
  return store.write(() => {
    const current = jobOfPeer(store, job.peerId)!;
    if (current.state !== "running") return true;
    if (isInboxFull(store, current.parentId)) return false;
    const peer = peerById(store, job.peerId);
    // A parent that has cancelled a job need not be woken to hear of it.
    const deferred = state === "cancelled";
    const draft = {
      senderId: peer.id,
      fromAlias: peer.alias,
      kind: "direct",
      intent: "result",
      free: true,
      deferred,
    } as const;
    const { messageId } = post(store, { ...draft, body: report }, [addressedTo(peerById(store, current.parentId))]);
    store.run(
      "UPDATE jobs SET state = ?, endedAt = ?, resultId = ? WHERE peerId = ?",
      state,
      now(),
      messageId,
      job.peerId,
    );
    unlist(store, peer);
    for (const child of jobsOf(store, job.peerId)) requestCancel(store, child);
    return true;
  });
}

/** Fails the jobs whose runner has been killed, which also ended their agents. */
export function failLostJobs(store: Store): void {
  const due = store.all<Job>(
    "UPDATE jobs SET checkAt = ? WHERE state = 'running' AND checkAt <= ? RETURNING *",
    now() + CHECK_SECONDS,
    now(),
  );
  for (const job of due.filter(({ peerId }) => !isLocked(store, { peerId, role: "job" }))) {
    finishJob(store, job, {
      state: "failed",
      report: `The job ${job.id} has failed: the process that ran it was killed.`,
    });
  }
}
