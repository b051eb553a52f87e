import { exists } from "../platform/files.ts";
import { type Job, jobOfPeer, jobsOf, recordJobEnd, requestCancel, takeJobsToCheck } from "../store/jobs.ts";
import { isLocked } from "../store/locks.ts";
import { isInboxFull, post } from "../store/mail.ts";
import { unlist } from "../store/names.ts";
import { addressedTo } from "../store/notices.ts";
import { peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { reportAbsence } from "./absence.ts";
import { type JobEnding, jobEnding, jobFolder } from "./job_report.ts";

/** Whether a sender may write to a peer. A job reaches only its parent, its siblings and its own jobs. */
export function mayWrite(store: Store, { senderId, peerId }: { senderId: number; peerId: number }): boolean {
  const job = jobOfPeer(store, senderId);
  if (!job || peerId === job.parentId || peerId === senderId) return true;
  const parentId = jobOfPeer(store, peerId)?.parentId;
  return parentId === job.parentId || parentId === senderId;
}

/** Ends a job and mails its parent, once. It says whether it could: the parent's inbox may be full. */
export function finishJob(store: Store, job: Job, { state, report }: JobEnding): boolean {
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
    recordJobEnd(store, job, { state, resultId: messageId });
    unlist(store, peer);
    reportAbsence(store, peer.id);
    for (const child of jobsOf(store, job.peerId)) requestCancel(store, child);
    return true;
  });
}

/** Ends the jobs whose runner has gone. If the client had finished by then, its result is delivered all the same. */
export function endLostJobs(store: Store): void {
  for (const job of takeJobsToCheck(store).filter(({ peerId }) => !isLocked(store, { peerId, role: "job" }))) {
    const folder = jobFolder(store, job);
    const remark = exists(`${folder}/worktree`) ? `Its work is in the worktree ${folder}/worktree.` : undefined;
    const killed = [`The job ${job.id} has failed: the process that ran it was killed.`, remark].filter(Boolean);
    const ending: JobEnding = exists(`${folder}/status`)
      ? jobEnding(store, job, { remark })
      : { state: "failed", report: killed.join("\n\n") };
    finishJob(store, job, ending);
  }
}
