import { fields, Git } from "./_git.ts";

/** Two commits of one clone. */
export interface WorkAndTarget {
  work: string;
  target: string;
}

const MAX_PATHS_FOLLOWED = 100;
const MAX_COMMITS_TRIED = 50;

/** Merges two commits in memory. Gives the tree, and the files that conflict. */
export async function mergeInMemory(
  commonFolder: string,
  { work, target }: WorkAndTarget,
): Promise<{ tree: string; isClean: boolean; conflicts: string[] }> {
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", target, work];
  const { isYes, output } = await Git.ofClone(commonFolder).ask(args);
  const [tree, ...conflicts] = fields(output);
  return { tree: tree!, isClean: isYes, conflicts };
}

/** Whether `target` has all of some work, by a merge, a squash or a rebase, even if it has changed those lines since. */
export async function isMerged(commonFolder: string, { work, target }: WorkAndTarget): Promise<boolean> {
  const git = Git.ofClone(commonFolder).with({ GIT_LITERAL_PATHSPECS: "1" });
  const fork = await forkOf(commonFolder, { work, target });
  if (!fork || fork === work) return fork === work;
  const paths = fields(await git.bytes(["diff-tree", "-r", "-z", "--name-only", fork, work]));
  if (paths.length === 0) return true;
  const range = ["--first-parent", "--reverse", target, `^${fork}`, "--", ...paths.slice(0, MAX_PATHS_FOLLOWED)];
  const candidates = (await git.text(["rev-list", ...range])).split("\n").filter(Boolean);
  if (candidates.length === 0) return false;
  for (const commit of new Set([target, ...candidates.slice(0, MAX_COMMITS_TRIED)])) {
    const { tree, isClean } = await mergeInMemory(commonFolder, { work, target: commit });
    if (isClean && tree === await git.treeOf(commit)) return true;
  }
  return false;
}

/** The last commit that the two share. Unrelated histories have none. */
export async function forkOf(commonFolder: string, { work, target }: WorkAndTarget): Promise<string | undefined> {
  const { output } = await Git.ofClone(commonFolder).ask(["merge-base", target, work]);
  return new TextDecoder().decode(output).trim() || undefined;
}
