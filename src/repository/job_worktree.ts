import { distrustsOwner, git, runGit } from "../platform/git.ts";
import { UserError } from "../util/errors.ts";
import { matchesSnapshot, type Snapshot, snapshotOf } from "./folder_snapshot.ts";

/** A worktree that was made for one job. */
export interface JobWorktree {
  repository: string;
  path: string;
  branch: string;
  /** The commit that it began at. */
  base: string;
  /** Its files and its index before the job began; `undefined` if they could not be read. */
  start: { files: Snapshot; index: string | undefined } | undefined;
}

/** The commit that a folder's worktree is at. It refuses a folder from which no worktree can be made. */
export function requireHead(folder: string): string {
  const head = runGit(folder, ["rev-parse", "--verify", "HEAD"]);
  if (head.success) return head.stdout.trim();
  // A checkout runs the filters that the repository names, so here git's distrust of its owner stands.
  const remedy = distrustsOwner(head)
    ? "git distrusts its owner. Run `git status` there, and follow its advice"
    : "run this in a git repository that has a commit";
  throw new UserError(`Cannot make a worktree from "${folder}": ${remedy}`);
}

/** Checks out the repository's present commit on a new branch. */
export function addWorktree(repository: string, { path, branch }: { path: string; branch: string }): JobWorktree {
  const base = requireHead(repository);
  // Git goes on writing a reflog that exists, so every commit of the job's leaves a trace, whatever the settings.
  const add = ["-c", "core.logAllRefUpdates=true", "worktree", "add", "--quiet", "-b", branch, path, base];
  if (git(repository, add) === undefined) {
    throw new UserError(`git could not make the worktree "${path}" on the branch ${branch}`);
  }
  const start = unlessUnreadable(() => ({ files: snapshotOf(path), index: indexOf(path) }));
  return { repository, path, branch, base, start };
}

/** Removes a worktree in which nothing was done. Otherwise it stays, and this says where the work is. */
export function leaveWorktree(worktree: JobWorktree): string | undefined {
  const { repository, path, branch, base } = worktree;
  if (!unlessUnreadable(() => isUntouched(worktree))) {
    return `Its work is in the worktree ${path}, on the branch ${branch}.`;
  }
  // Forced, since a filter or a line-ending setting can make git take a fresh checkout for a changed one.
  if (git(repository, ["worktree", "remove", "--force", path]) === undefined) {
    return `It changed nothing, but git would not remove the worktree ${path}, on the branch ${branch}.`;
  }
  git(repository, ["update-ref", "-d", `refs/heads/${branch}`, base]);
}

/** Compares the files themselves: settings, filters and flags in the index can each hide a change from `git status`. */
function isUntouched({ path, branch, base, start }: JobWorktree): boolean {
  // The files come first, so that git never runs where the job has replaced the `.git` file.
  if (!start || !matchesSnapshot(path, start.files)) return false;
  const refs = ["HEAD", `refs/heads/${branch}`];
  const visited = [git(path, ["rev-parse", ...refs]), git(path, ["rev-list", "--walk-reflogs", ...refs, "--"])];
  return start.index !== undefined && indexOf(path) === start.index &&
    visited.every((commits) => commits?.split("\n").every((commit) => commit === base));
}

function indexOf(path: string): string | undefined {
  return git(path, ["-c", "core.quotePath=true", "ls-files", "--stage", "--abbrev=40"]);
}

/** A worktree that cannot be read in full cannot be shown to hold no work. */
function unlessUnreadable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
