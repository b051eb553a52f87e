import { Refusal } from "../errors.ts";
import { outputOf } from "../identity/run_program.ts";

/** A worktree that was made for one job. */
export interface JobWorktree {
  repository: string;
  path: string;
  branch: string;
  /** The commit that it began at. */
  base: string;
}

function git(folder: string, ...args: string[]): string | undefined {
  return outputOf("git", { args: ["-C", folder, ...args] });
}

/** The commit that a folder's worktree is at. It refuses a folder from which no worktree can be made. */
export function requireHead(folder: string): string {
  const head = git(folder, "rev-parse", "--verify", "HEAD");
  if (head) return head;
  throw new Refusal(`Cannot make a worktree from "${folder}": run this in a git repository that has a commit`);
}

/** Checks out the repository's present commit on a new branch. */
export function addWorktree(repository: string, { path, branch }: { path: string; branch: string }): JobWorktree {
  const base = requireHead(repository);
  if (git(repository, "worktree", "add", "--quiet", "-b", branch, path, base) !== undefined) {
    return { repository, path, branch, base };
  }
  throw new Refusal(`git could not make the worktree "${path}" on the branch ${branch}`);
}

/** Removes a worktree in which nothing was done. Otherwise it stays, and this says where the work is. */
export function leaveWorktree({ repository, path, branch, base }: JobWorktree): string | undefined {
  const isUntouched = git(path, "status", "--porcelain", "--ignored") === "" &&
    [git(path, "rev-parse", "HEAD"), git(path, "rev-parse", branch)].every((commit) => commit === base);
  if (!isUntouched) return `Its work is in the worktree ${path}, on the branch ${branch}.`;
  git(repository, "worktree", "remove", path);
  git(repository, "branch", "-D", branch);
}
