import { UserError } from "../../util/errors.ts";
import { Git } from "./_git.ts";
import { checkoutsOf, tipOf } from "./checkouts.ts";
import type { OwnWorktree } from "./record.ts";
import { type Snapshot, takeSnapshot } from "./snapshot.ts";

/** Commits all that is on a worktree's disk to its branch, whichever was checked out, and gives the snapshot. */
export async function commitWork(worktree: OwnWorktree, message: string): Promise<Snapshot> {
  const snapshot = await takeSnapshot(worktree, message);
  if (snapshot.obstacle) {
    throw new UserError(
      `Cannot commit the worktree ${worktree.path}, which holds ${snapshot.obstacle}: see to that first`,
    );
  }
  await adopt(worktree, snapshot);
  return snapshot;
}

/** Puts a worktree and its branch on a snapshot, and touches no file. It does nothing if HEAD has moved since. */
export async function adopt(worktree: OwnWorktree, { commit, head }: Snapshot): Promise<void> {
  const { path, branch, commonFolder } = worktree, git = Git.ofWorktree(worktree), ref = `refs/heads/${branch}`;
  if (!head || (await git.commitAt("HEAD") ?? head) !== head) return;
  const checkouts = (await checkoutsOf(commonFolder)).filter((checkout) => checkout.branch === branch);
  const other = checkouts.find((checkout) => checkout.path !== path);
  if (other) throw new UserError(`The branch ${branch} is checked out in ${other.path}: switch to another there`);
  if (checkouts.length > 0 && commit === head) return;
  const tip = await tipOf(commonFolder, branch);
  if (tip && tip !== worktree.startCommit && !await git.isAncestor(tip, commit)) {
    // The agent left these commits for another line of work. Merging them in would bring back what it gave up.
    await git.text(["update-ref", `${ref}-${tip.slice(0, 7)}`, tip]);
  }
  await git.text(["update-ref", "-m", "c2c: commit the worktree", ref, commit, tip ?? ""]);
  await git.text(["symbolic-ref", "HEAD", ref]);
  await git.text(["read-tree", "--reset", "-i", commit]);
  await git.text(["merge", "--quit"]);
}
