// What is done with the worktree of a job. These run git outside any sandbox, so none is a tool.
import { olderWorktree, removeJobFiles } from "../../coordination/job_files.ts";
import { diffOf } from "../../repository/work/changes.ts";
import { placeOf } from "../../repository/work/checkouts.ts";
import { describeMerge, type MergeOutcome, mergeWork } from "../../repository/work/merge.ts";
import { openWorktree, type OwnWorktree } from "../../repository/work/record.ts";
import { removeWorktree } from "../../repository/work/worktree.ts";
import type { Job } from "../../store/jobs.ts";
import { forgetJob } from "../../store/purge.ts";
import { branchOf, savedOrder } from "../../supervisor/jobs/order.ts";
import { changesFor, commitMessage } from "../../supervisor/jobs/workplace.ts";
import { mergeCheck } from "../../team/commands.ts";
import type { Commands } from "../../team/config.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { shellCommand } from "../../util/shell.ts";
import { flag, present } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { anyJob, JOB_ID, ownJob, requireEnded } from "./_lookup.ts";

/** What merging a job would bring in. */
export const diffJob = operation({
  name: "diff_job",
  description: "Show the work of a job that your branch lacks.",
  input: v.object({ job_id: JOB_ID, stat: flag("Only count the lines of each file") }),
  async run(call, { job_id, stat }) {
    const job = anyJob(call, job_id), worktree = requireWorktree(call, job);
    const changes = await changesFor(worktree, call.cwd);
    const diff = new TextDecoder().decode(await diffOf(worktree, { ...changes, stat }));
    return { job_id: job.id, worktree: worktree.path, branch: worktree.branch, files: changes.files, diff };
  },
});

/** A job that has ended, and the branch that is to take its work. */
export interface JobMerge {
  job: Job;
  worktree: OwnWorktree;
  into: string;
}

/** The merge of a job into the branch that the caller's folder has checked out. It refuses one that cannot be tried. */
export async function planJobMerge(call: Call, jobId: string): Promise<JobMerge> {
  const job = anyJob(call, jobId);
  requireEnded(job);
  const worktree = requireWorktree(call, job), { commonFolder, branch } = await placeOf(call.cwd);
  if (commonFolder !== worktree.commonFolder) {
    throw new UserError(`The job ${job.id} worked in another clone: run this in that of ${worktree.commonFolder}`);
  }
  if (!branch) throw new UserError("No branch is checked out here: switch to the one that is to take the work");
  return { job, worktree, into: branch };
}

/** Brings a job's work in, if it passes the check among the approved `commands`. */
export async function mergeJob(
  call: Call,
  { job, worktree, into, commands }: JobMerge & { commands: Commands },
): Promise<MergeOutcome & { job_id: string; worktree: string; message: string }> {
  const outcome = await mergeWork(worktree, { into, message: commitMessage(job), check: mergeCheck(call, commands) });
  const result = { job_id: job.id, worktree: worktree.path, ...outcome }, message = describeMerge(outcome);
  if (outcome.state === "merged" || outcome.state === "nothing") return { ...result, message };
  throw new UserError(message, { json: { ...result, error: message } });
}

/** Removes a job, with its files, its worktree and its branch. */
export const removeJob = operation({
  name: "remove_job",
  description: "Remove a job that has ended, with its worktree and its branch.",
  input: v.object({ job_id: JOB_ID, force: flag("Discard work that is not merged") }),
  async run(call, { job_id, force }) {
    const { store } = call, job = ownJob(call, job_id);
    requireEnded(job);
    const worktree = worktreeOf(call, job);
    if (worktree) await removeWorktree(worktree, { force });
    removeJobFiles(store, job);
    store.write(() => forgetJob(store, job));
    return { ok: true, job_id: job.id, ...present({ worktree: worktree?.path }) };
  },
});

function worktreeOf(call: Call, job: Job): OwnWorktree | undefined {
  const older = olderWorktree(call.store, job);
  if (older) {
    // Only that folder says where its repository is, and every sandbox can write it.
    throw new UserError(
      `An earlier release made the worktree of ${job.id}, so use git itself: commit what is left in ${older}, merge ` +
        `the branch ${branchOf(job)}, and run \`git worktree remove ${shellCommand([older])}\``,
    );
  }
  const path = savedOrder(call.store, job)?.worktree?.path ?? job.worktree;
  const worktree = path ? openWorktree(call, path) : undefined;
  // The store could have been made to name another's worktree.
  return worktree?.branch === branchOf(job) ? worktree : undefined;
}

function requireWorktree(call: Call, job: Job): OwnWorktree {
  const worktree = worktreeOf(call, job);
  if (worktree) return worktree;
  throw new UserError(
    `The job ${job.id} has no worktree. It ran without --worktree or changed nothing: \`c2c jobs log ${job.id}\` shows what it did`,
  );
}
