// A job's worktree, from before its run until after it.
import type { Context } from "../../identity/context.ts";
import { exists } from "../../platform/files.ts";
import { rememberUntouched } from "../../repository/job_worktree.ts";
import { type Changes, changesOf } from "../../repository/work/changes.ts";
import { placeOf } from "../../repository/work/checkouts.ts";
import { commitWork } from "../../repository/work/commit.ts";
import { openWorktree, type OwnWorktree } from "../../repository/work/record.ts";
import { addWorktree, removeWorktree } from "../../repository/work/worktree.ts";
import { type Job, recordJobWorktree } from "../../store/jobs.ts";
import { messageOf } from "../../util/errors.ts";
import { firstOf } from "../../util/lists.ts";
import { branchOf, type JobOrder } from "./order.ts";

/** A worktree in which a job runs. */
export interface Workplace {
  worktree: OwnWorktree;
  /** Only the run for which the worktree was made can tell. */
  isUntouched?: () => boolean;
}

/** A job with its order. */
interface Assignment {
  job: Job;
  order: JobOrder;
}

const FILES_NAMED = 10;

/** Makes a job's worktree, unless an earlier run has left it. */
export async function enterWorkplace(context: Context, { job, order }: Assignment): Promise<Workplace | undefined> {
  if (!order.worktree) return undefined;
  const { path, cwd } = order.worktree, kept = exists(path) ? openWorktree(context, path) : undefined;
  const worktree = kept ?? await addWorktree(order.origin, { path, branch: branchOf(order) });
  recordJobWorktree(context.store, job, path);
  // The parent's folder may hold nothing that is committed.
  Deno.mkdirSync(cwd, { recursive: true });
  return { worktree, isUntouched: kept ? undefined : rememberUntouched(worktree) };
}

/** Removes a worktree in which nothing was done, or else commits what is left in it. It says what became of it. */
export async function leaveWorkplace(
  { worktree, isUntouched }: Workplace,
  { job, order }: Assignment,
): Promise<string> {
  const { path, branch } = worktree;
  try {
    if (isUntouched?.()) {
      await removeWorktree(worktree, { force: true });
      return "It changed nothing.";
    }
    await commitWork(worktree, commitMessage(job));
    const { files, uncommittable } = await changesFor(worktree, order.origin);
    const apart = uncommittable.length > 0 ? ` No commit takes the repository in ${firstOf(uncommittable)}.` : "";
    if (files.length === 0) {
      return `It left nothing to merge in the worktree ${path}, which \`c2c jobs rm ${job.id}\` removes.${apart}`;
    }
    const names = files.map(({ path, status }) => status === "modified" ? path : `${path} (${status})`);
    return `It changed ${
      firstOf(names, { most: FILES_NAMED })
    }. That is committed in the worktree ${path}, on the branch ` +
      `${branch}.${apart} \`c2c jobs diff ${job.id}\` shows it, and \`c2c jobs merge ${job.id}\` brings it in.`;
  } catch (error) {
    return `Its work is in the worktree ${path}, where c2c has left it as it was. ${messageOf(error)}.`;
  }
}

/** What a merge in `folder` would bring in. Outside the worktree's clone, that is all since its start. */
export async function changesFor(worktree: OwnWorktree, folder: string): Promise<Changes> {
  const place = await placeOf(folder).catch(() => undefined);
  const isTarget = place?.commonFolder === worktree.commonFolder && place.path !== worktree.path;
  return await changesOf(worktree, { target: isTarget ? place.commit : undefined });
}

/** The message for the commit of what a job has left. */
export function commitMessage({ id, summary }: Job): string {
  return `${summary.trim().split("\n")[0]}\n\nThe work of ${id}.`;
}
