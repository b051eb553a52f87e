// Makes and removes c2c's worktrees.
import { exists, makePrivateFolder, namesIn, realPath } from "../../platform/files.ts";
import { messageOf, unlessMissing, UserError } from "../../util/errors.ts";
import { firstOf } from "../../util/lists.ts";
import { dirname } from "../../util/paths.ts";
import { gitProblem } from "../conflicts/git_version.ts";
import { Git, GitError } from "./_git.ts";
import { copyIncluded } from "./_included.ts";
import { checkoutsOf, placeOf, tipOf } from "./checkouts.ts";
import { isMerged } from "./merged.ts";
import { type OwnWorktree, removeRecord, saveRecord } from "./record.ts";
import { takeSnapshot } from "./snapshot.ts";

/** A worktree that is to be made. */
export interface NewWorktree {
  /** From `worktreePath`. */
  path: string;
  /** It is made unless it exists. */
  branch: string;
  /** The commit at which a new branch begins. By default, the one that the folder has checked out. */
  start?: string;
}

/** Makes a worktree of the clone around `from`. If that fails, it says why and leaves nothing behind. */
export async function addWorktree(from: string, { path, branch, start }: NewWorktree): Promise<OwnWorktree> {
  const { commonFolder, commit, path: source } = await placeOf(from), clone = Git.ofClone(commonFolder);
  const problem = gitProblem("Making a worktree");
  if (problem) throw new UserError(problem);
  if (namesIn(path).length > 0) throw new UserError(`Cannot make the worktree ${path}: move that folder away`);
  const tip = await tipOf(commonFolder, branch), startCommit = tip ?? start ?? commit;
  try {
    if (!tip) await clone.text(["update-ref", `refs/heads/${branch}`, startCommit, ""]);
    const gitFolder = await checkOut(source, { path, commonFolder, target: [branch] });
    const worktree = { path, gitFolder, commonFolder, branch, isBranchBorrowed: tip !== undefined, startCommit };
    saveRecord(worktree);
    return worktree;
  } catch (cause) {
    await discardCheckout(commonFolder, path).catch(() => {});
    if (!tip) await clone.text(["update-ref", "-d", `refs/heads/${branch}`, startCommit]).catch(() => {});
    const reason = cause instanceof GitError ? cause.reason : messageOf(cause);
    throw new UserError(`Cannot make the worktree ${path} on the branch ${branch}: ${reason}`, { cause });
  }
}

/** Checks out a branch, or `--detach` and a commit, with the included files of `source`. Gives its git folder. */
export async function checkOut(
  source: string,
  { path, commonFolder, target }: { path: string; commonFolder: string; target: string[] },
): Promise<string> {
  makePrivateFolder(dirname(path));
  await discardCheckout(commonFolder, path);
  await new Git(source).text(["worktree", "add", "--quiet", path, ...target]);
  await copyIncluded(source, path);
  return realPath(await new Git(path).text(["rev-parse", "--absolute-git-dir"]));
}

/** Deletes a worktree's folder, whatever it holds, and has git forget it. */
export async function discardCheckout(commonFolder: string, path: string): Promise<void> {
  // With the folder gone first, git reads nothing that an agent may have written there.
  unlessMissing(() => Deno.removeSync(path, { recursive: true }));
  if ((await checkoutsOf(commonFolder)).every((checkout) => checkout.path !== path)) return;
  await Git.ofClone(commonFolder).text(["worktree", "remove", "--force", "--force", path]);
}

/**
 * What would be lost with a worktree, in words; `undefined` if nothing. Work is safe once it is on the branch of
 * another worktree, or one of `branches` has it. Ignored files are no work.
 */
export async function unmergedWork(
  worktree: OwnWorktree,
  branches: readonly string[] = [],
): Promise<string | undefined> {
  const { commonFolder, path, branch, startCommit, isBranchBorrowed } = worktree;
  if (!exists(commonFolder)) return exists(path) ? "files whose repository is gone" : undefined;
  const { commit, uncommittable, obstacle } = await takeSnapshot(worktree, "Unmerged work");
  if (obstacle) return obstacle;
  if (uncommittable.length > 0) return `a repository of its own in ${firstOf(uncommittable)}`;
  const others = (await checkoutsOf(commonFolder)).filter((other) => other.branch && other.path !== path);
  const tips = await Promise.all(
    [...branches, ...isBranchBorrowed ? [branch] : []].map((name) => tipOf(commonFolder, name)),
  );
  const targets = new Set(
    [...others.map((other) => other.commit), ...tips, startCommit].filter((tip) => tip !== undefined),
  );
  for (const work of new Set([commit, await tipOf(commonFolder, branch) ?? commit])) {
    let isSafe = false;
    for (const target of targets) isSafe ||= await isMerged(commonFolder, { work, target });
    if (!isSafe) return "work that is not merged";
  }
}

/** Removes a worktree and the branch that c2c made for it. Without `force` it refuses where work would be lost. */
export async function removeWorktree(
  worktree: OwnWorktree,
  { force = false, branches }: { force?: boolean; branches?: readonly string[] } = {},
): Promise<void> {
  const { commonFolder, path, branch } = worktree, work = force ? undefined : await unmergedWork(worktree, branches);
  if (work) throw new UserError(`The worktree ${path} holds ${work}: merge it, or add --force to discard it`);
  if (exists(commonFolder)) {
    await discardCheckout(commonFolder, path);
    const isInUse = (await checkoutsOf(commonFolder)).some((checkout) => checkout.branch === branch);
    if (!worktree.isBranchBorrowed && !isInUse) {
      await Git.ofClone(commonFolder).text(["update-ref", "-d", `refs/heads/${branch}`]);
    }
  } else unlessMissing(() => Deno.removeSync(path, { recursive: true }));
  removeRecord(worktree);
}
