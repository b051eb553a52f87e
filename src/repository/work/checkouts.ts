// What a clone has checked out, and where.
import { UserError } from "../../util/errors.ts";
import { fields, Git, GitError } from "./_git.ts";

/** One worktree of a clone. */
export interface Checkout {
  path: string;
  commit?: string;
  /** There is none for a detached HEAD. */
  branch?: string;
}

/** A folder's place in its clone. */
export interface Place extends Checkout {
  commit: string;
  commonFolder: string;
}

/** Every worktree of a clone, the main one first. */
export async function checkoutsOf(commonFolder: string): Promise<Checkout[]> {
  const checkouts: Checkout[] = [];
  for (const line of fields(await Git.ofClone(commonFolder).bytes(["worktree", "list", "--porcelain", "-z"]))) {
    const [, key, value] = /^(worktree|HEAD|branch) (?:refs\/heads\/)?([^]*)/.exec(line) ?? [];
    if (key === "worktree") checkouts.push({ path: value! });
    if (key === "HEAD" && /[^0]/.test(value!)) checkouts.at(-1)!.commit = value;
    if (key === "branch") checkouts.at(-1)!.branch = value;
  }
  return checkouts;
}

/** The worktree that holds a folder. It refuses a folder that is in none, or has no commit. */
export async function placeOf(folder: string): Promise<Place> {
  const query = [
    "--path-format=absolute",
    "--git-common-dir",
    "--show-toplevel",
    "HEAD",
    "--symbolic-full-name",
    "HEAD",
  ];
  try {
    const [commonFolder, path, commit, ref] = (await new Git(folder).text(["rev-parse", ...query])).split("\n");
    return { commonFolder: commonFolder!, path: path!, commit: commit!, branch: /^refs\/heads\/(.+)/.exec(ref!)?.[1] };
  } catch (cause) {
    // A checkout runs the filters that the repository names, so here git's distrust of its owner stands.
    const remedy = cause instanceof GitError && cause.reason.includes("safe.directory")
      ? "git distrusts its owner. Run `git status` there, and follow its advice"
      : "run this in a git repository that has a commit";
    throw new UserError(`Cannot use "${folder}": ${remedy}`, { cause });
  }
}

/** The commit at which a branch is, if the clone has that branch. */
export function tipOf(commonFolder: string, branch: string): Promise<string | undefined> {
  return Git.ofClone(commonFolder).commitAt(`refs/heads/${branch}`);
}
