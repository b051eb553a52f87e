// Keeps the worktree of a team's member on the base branch between tasks.
import { exists } from "../../platform/files.ts";
import { Git } from "./_git.ts";
import { changesOf } from "./changes.ts";
import { tipOf } from "./checkouts.ts";
import { adopt, commitWork } from "./commit.ts";
import { lockWorktree, type OwnWorktree, saveRecord } from "./record.ts";

const CHECKOUT = ["checkout", "--quiet", "--no-overwrite-ignore", "--no-track"];

/** Moves a worktree to the commit `target`, if that has all of its work. It says whether the worktree has `target` now. */
export async function catchUp(worktree: OwnWorktree, target: string): Promise<boolean> {
  if (!exists(worktree.path)) return false;
  using _lock = await lockWorktree(worktree);
  const git = Git.ofWorktree(worktree), head = await git.commitAt("HEAD");
  if (head && await git.isAncestor(target, head)) return true;
  const changes = await changesOf(worktree, { target });
  if (changes.files.length > 0 || changes.obstacle) return false;
  // A branch that the user made is only ever moved forward.
  if (worktree.isBranchBorrowed && !await git.isAncestor(changes.commit, target)) return false;
  await adopt(worktree, changes);
  await git.text([...CHECKOUT, "-B", worktree.branch, target]);
  return true;
}

/**
 * Commits a worktree's unmerged work to its branch, and leaves it there: the worktree goes on at `target`, on a new
 * branch, which is `stem` with a number. Gives the branch that was left, if there was such work.
 */
export async function setAside(
  worktree: OwnWorktree,
  { target, stem, message }: { target: string; stem: string; message: string },
): Promise<string | undefined> {
  if (!exists(worktree.path) || (await changesOf(worktree, { target })).files.length === 0) return undefined;
  using _lock = await lockWorktree(worktree);
  await commitWork(worktree, message);
  const left = worktree.branch;
  let number = 2;
  while (await tipOf(worktree.commonFolder, `${stem}.${number}`)) number++;
  const branch = `${stem}.${number}`;
  await Git.ofWorktree(worktree).text([...CHECKOUT, "-b", branch, target]);
  saveRecord(Object.assign(worktree, { branch, isBranchBorrowed: false, startCommit: target }));
  return left;
}
