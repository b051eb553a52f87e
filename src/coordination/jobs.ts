import { exists, readText, writeDurably } from "../platform/files.ts";
import { parseOrNull } from "../platform/rows.ts";
import { type Job, jobOfPeer, jobsOf, recordJobEnd, requestCancel, takeJobsToCheck } from "../store/jobs.ts";
import { isLocked } from "../store/locks.ts";
import { isInboxFull, post } from "../store/mail.ts";
import { unlist } from "../store/names.ts";
import { addressedTo } from "../store/notices.ts";
import { peerById } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { reportAbsence } from "./absence.ts";
import { jobFolder, olderWorktree } from "./job_files.ts";
import { type JobEnding, jobEnding } from "./job_report.ts";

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

/** Keeps a job's ending among its files, until the store has it. */
export function saveEnding(folder: string, ending: JobEnding): void {
  writeDurably(`${folder}/ending.json`, new TextEncoder().encode(JSON.stringify(ending)));
}

/** What {@link saveEnding} has kept. */
export function savedEnding(folder: string): JobEnding | undefined {
  const saved = parseOrNull(readText(`${folder}/ending.json`) ?? "") as JobEnding | null;
  return typeof saved?.report === "string" ? saved : undefined;
}

/** Ends the jobs that no process is left to finish. Whoever notices that may have no right to run git. */
export function endLostJobs(store: Store): void {
  for (const job of takeJobsToCheck(store).filter(({ peerId }) => !isLocked(store, { peerId, role: "job" }))) {
    const folder = jobFolder(store, job), older = olderWorktree(store, job);
    const work = job.worktree
      ? `Its work is in the worktree ${job.worktree}. \`c2c jobs diff ${job.id}\` shows it, and ` +
        `\`c2c jobs merge ${job.id}\` commits it and brings it in.`
      : older && `Its work is in the worktree ${older}.`;
    // The client of an earlier release's runner writes its answer there itself.
    const hasFinished = exists(`${folder}/status`) && exists(`${folder}/result`);
    const stop = hasFinished ? undefined : { as: "killed" as const };
    finishJob(store, job, savedEnding(folder) ?? jobEnding(job, { folder, stop, work }));
  }
}
