// Finds out, before a job is recorded, whether it can run.
import { exists, realPath } from "../../platform/files.ts";
import { gitProblem } from "../../repository/conflicts/git_version.ts";
import { uncommittedFiles } from "../../repository/job_worktree.ts";
import { placeOf } from "../../repository/work/checkouts.ts";
import { worktreePath } from "../../repository/work/record.ts";
import { UserError } from "../../util/errors.ts";
import type { JobOrder } from "./order.ts";
import { adapterOf, type JobContext } from "./runner.ts";

/** A job that is about to be started or continued. */
export interface Proposal extends JobOrder {
  wantsWorktree: boolean;
}

/** What a job that can run will find. */
export interface Clearance extends Pick<JobOrder, "worktree"> {
  /** The parent's edits that a new worktree will lack. */
  uncommitted: string[];
}

/** Throws for a job that cannot run. It changes nothing. */
export async function preflight(context: JobContext, proposal: Proposal): Promise<Clearance> {
  const { origin, id, clientArgs, wantsWorktree } = proposal;
  let { worktree } = proposal, uncommitted: string[] = [];
  const isKept = worktree !== undefined && exists(worktree.path);
  if (!isKept && !exists(origin)) throw new UserError(`The folder "${origin}" is gone: start a new job`);
  if (wantsWorktree && !isKept) {
    const root = realPath((await placeOf(origin)).path), problem = gitProblem("Making a worktree");
    if (problem) throw new UserError(problem);
    const path = worktree?.path ?? worktreePath(context.fork({ cwd: origin }), id);
    worktree ??= { path, cwd: path + realPath(origin).slice(root.length) };
    uncommitted = uncommittedFiles(root);
  }
  const adapter = await adapterOf(context, proposal), cwd = isKept ? worktree!.cwd : origin;
  adapter.plan({ program: proposal.client, clientArgs, env: context.env, cwd, origin, folder: cwd });
  return { worktree, uncommitted };
}
