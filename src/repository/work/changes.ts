// What a worktree has changed. Nothing here changes a branch, an index or a file.
import { fields, Git } from "./_git.ts";
import { forkOf, isMerged } from "./merged.ts";
import type { OwnWorktree } from "./record.ts";
import { type Snapshot, takeSnapshot } from "./snapshot.ts";

/** One file that differs. */
export interface ChangedFile {
  path: string;
  status: "added" | "modified" | "deleted";
}

/** What is on a worktree's disk, against the commit at which its work began. */
export interface Changes extends Snapshot {
  from: string;
  files: ChangedFile[];
}

/** What a worktree has changed since its start or, given the commit `target`, what that still lacks. */
export async function changesOf(worktree: OwnWorktree, { target }: { target?: string } = {}): Promise<Changes> {
  const { commonFolder, startCommit } = worktree, snapshot = await takeSnapshot(worktree, "Uncommitted work");
  const work = snapshot.commit;
  const from = target && await isMerged(commonFolder, { work, target })
    ? work
    : await forkOf(commonFolder, { work, target: target ?? startCommit }) ?? startCommit;
  const rows = fields(await Git.ofClone(commonFolder).bytes(["diff-tree", "-r", "-z", "--name-status", from, work]));
  const files: ChangedFile[] = [];
  for (let at = 0; at < rows.length; at += 2) {
    files.push({ path: rows[at + 1]!, status: rows[at] === "A" ? "added" : rows[at] === "D" ? "deleted" : "modified" });
  }
  return { ...snapshot, from, files };
}

/** Some changes as a patch that `git apply` takes or, with `stat`, as a count of lines for each file. */
export function diffOf(
  { commonFolder }: OwnWorktree,
  { from, commit, stat }: Pick<Changes, "from" | "commit"> & { stat?: boolean },
): Promise<Uint8Array> {
  const form = stat ? ["--stat"] : ["--patch", "--binary"];
  return Git.ofClone(commonFolder).bytes(["diff-tree", "-r", "-M", ...form, from, commit]);
}
