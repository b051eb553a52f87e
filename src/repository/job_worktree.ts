// What a job needs of git, besides what `work/` does for every worktree of c2c's.
import { git, runGit } from "../platform/git.ts";
import { matchesSnapshot, snapshotOf } from "./folder_snapshot.ts";
import type { OwnWorktree } from "./work/record.ts";

/** The files of a checkout that differ from its last commit, and so are not in a worktree that is made from it. */
export function uncommittedFiles(folder: string): string[] {
  const options = ["--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty"];
  const { stdout } = runGit(folder, ["--no-optional-locks", "status", ...options]);
  return stdout.split("\0").slice(0, -1).map((row) => row.slice(3));
}

/**
 * Remembers a new worktree, and gives the function that says whether nothing has been done in it since. That compares
 * the files themselves: settings, filters and flags in the index can each hide a change from `git status`.
 */
export function rememberUntouched({ path, branch, startCommit }: OwnWorktree): () => boolean {
  const files = unlessUnreadable(() => snapshotOf(path)), index = indexOf(path);
  return () => {
    // The files come first, so that git never runs where the job has replaced the `.git` file.
    if (!files || !unlessUnreadable(() => matchesSnapshot(path, files))) return false;
    const refs = ["HEAD", `refs/heads/${branch}`];
    const visited = [git(path, ["rev-parse", ...refs]), git(path, ["rev-list", "--walk-reflogs", ...refs, "--"])];
    return index !== undefined && indexOf(path) === index &&
      visited.every((commits) => commits?.split("\n").every((commit) => commit === startCommit));
  };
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
