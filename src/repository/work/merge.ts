// Brings a worktree's work into a branch. It never resolves, stashes or resets: either all is merged, or nothing changes.
import { exists, openPrivate } from "../../platform/files.ts";
import { UserError } from "../../util/errors.ts";
import { firstOf } from "../../util/lists.ts";
import { dirname } from "../../util/paths.ts";
import { gitProblem } from "../conflicts/git_version.ts";
import { fields, Git, GitError } from "./_git.ts";
import { checkoutsOf, tipOf } from "./checkouts.ts";
import { adopt } from "./commit.ts";
import { isMerged, mergeInMemory } from "./merged.ts";
import { lockWorktree, type OwnWorktree } from "./record.ts";
import { takeSnapshot } from "./snapshot.ts";
import { checkOut, discardCheckout } from "./worktree.ts";

/** Tries a merged tree, which is checked out in `folder`. Gives the end of its output if it fails. */
export type MergeCheck = (folder: string) => Promise<string | undefined>;

/** What to merge into. */
export interface MergeRequest {
  /** A branch. Where it is checked out, those files are updated too. */
  into: string;
  /** For the commit of what was left uncommitted. */
  message: string;
  check?: MergeCheck;
}

/** How a merge went. Only after `merged` has anything changed. */
export type MergeOutcome =
  & { branch: string; into: string }
  & (
    | { state: "merged"; commit: string; files: string[]; checked: boolean }
    | { state: "nothing" }
    | { state: "conflict"; files: string[] }
    | { state: "check_failed"; output: string }
    | { state: "unfinished"; reason: string }
    | { state: "blocked"; reason: string }
  );

const MAX_ATTEMPTS = 3;

/** Merges all that is on a worktree's disk. The merges of one clone take turns. */
export async function mergeWork(worktree: OwnWorktree, { into, message, check }: MergeRequest): Promise<MergeOutcome> {
  const { commonFolder, branch } = worktree, git = Git.ofClone(commonFolder), names = { branch, into };
  const problem = gitProblem("Merging");
  if (problem) throw new UserError(problem);
  if (into === branch) throw new UserError(`Cannot merge ${branch} into itself: run this in another worktree`);
  using turn = openPrivate(`${dirname(worktree.path)}/.merge.lock`);
  await turn.lock(true);
  const snapshot = await takeSnapshot(worktree, message), work = snapshot.commit;
  if (snapshot.obstacle) return { ...names, state: "unfinished", reason: snapshot.obstacle };
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const target = await tipOf(commonFolder, into);
    if (!target) throw new UserError(`There is no branch "${into}" to merge into: \`git branch\` lists them`);
    if (await isMerged(commonFolder, { work, target })) return { ...names, state: "nothing" };
    const { tree, isClean, conflicts } = await mergeInMemory(commonFolder, { work, target });
    if (!isClean) return { ...names, state: "conflict", files: conflicts };
    const commit = await git.isAncestor(target, work)
      ? work
      : await git.commit(tree, { parents: [target, work], message: `Merge branch '${branch}' into ${into}` });
    const move = { commonFolder, into, target, commit };
    // A dry run comes first, since a check can take minutes.
    let reason = check && await advance(move, { isDryRun: true });
    const output = reason ? undefined : await runCheck(worktree, { commit, check });
    if (output !== undefined) return { ...names, state: "check_failed", output };
    if (await tipOf(commonFolder, into) !== target) continue;
    using _lock = await lockWorktree(worktree);
    reason ??= await advance(move, { isDryRun: false });
    if (reason) return { ...names, state: "blocked", reason };
    // The work is merged, and a worktree that is busy just now only keeps its changes as uncommitted ones.
    await adopt(worktree, snapshot).catch(() => {});
    const files = fields(await git.bytes(["diff-tree", "-r", "-z", "--name-only", target, commit]));
    return { ...names, state: "merged", commit, files, checked: check !== undefined };
  }
  return { ...names, state: "blocked", reason: `${into} moved during each of ${MAX_ATTEMPTS} checks` };
}

/** How a merge went, and what to do next. */
export function describeMerge(outcome: MergeOutcome): string {
  const { branch, into } = outcome, refused = `Nothing was merged from ${branch} into ${into}`;
  switch (outcome.state) {
    case "merged":
      return `Merged ${branch} into ${into}${outcome.checked ? ", and the check passed" : ""}: ${
        firstOf(outcome.files)
      }`;
    case "nothing":
      return `${into} has all the work of ${branch} already`;
    case "conflict":
      return `${refused}: they conflict in ${
        firstOf(outcome.files, { most: 10 }) || "the name of a folder"
      }. In the worktree of ${branch}, ` +
        `commit, merge ${into} and resolve that, then try again`;
    case "check_failed":
      return `${refused}: the check fails on the result. Fix that in the worktree of ${branch}, then try again. ` +
        `Its output ends:\n${outcome.output}`;
    case "unfinished":
      return `${refused}: its worktree holds ${outcome.reason}. Finish that there, then try again`;
    case "blocked":
      return `${refused}: ${outcome.reason}`;
  }
}

/** Moves a branch forward, with the worktree that has it checked out. Gives what is in the way, if anything is. */
async function advance(
  { commonFolder, into, target, commit }: { commonFolder: string; into: string; target: string; commit: string },
  { isDryRun }: { isDryRun: boolean },
): Promise<string | undefined> {
  const clone = Git.ofClone(commonFolder);
  const folder = (await checkoutsOf(commonFolder)).find(({ branch, path }) => branch === into && exists(path))?.path;
  // That worktree may be an agent's, whose `.git` file must not choose the config.
  const shared = { GIT_COMMON_DIR: commonFolder };
  try {
    if (!folder) {
      // Unlike `update-ref`, this refuses a branch that is being rebased or bisected.
      if (!isDryRun) await clone.text(["branch", "--force", "--no-track", "--", into, commit]);
    } else if (isDryRun) {
      const git = new Git(folder, { ...shared, GIT_OPTIONAL_LOCKS: "0" });
      const status = ["status", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=dirty"];
      const edited = new Set(fields(await git.bytes(status)).map((row) => row.slice("XY ".length)));
      const both = fields(await clone.bytes(["diff-tree", "-r", "-z", "--name-only", target, commit]))
        .filter((path) => edited.has(path));
      if (both.length > 0) return `${folder} has uncommitted edits to ${firstOf(both)}. Commit them, then try again`;
    } else {
      const options = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
      await new Git(folder, shared).text(["merge", ...options, commit], { detached: true });
    }
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    return `${folder ? `in ${folder}, ` : ""}git says: ${error.reason}`;
  }
}

/** Runs a check in a worktree of its own, so that it sees the merged commit and nobody's uncommitted files. */
async function runCheck(
  { commonFolder, path: beside }: OwnWorktree,
  { commit, check }: { commit: string; check?: MergeCheck },
): Promise<string | undefined> {
  if (!check) return undefined;
  const path = `${dirname(beside)}/_check`, [main] = await checkoutsOf(commonFolder);
  try {
    await checkOut(main!.path, { path, commonFolder, target: ["--detach", commit] });
    return await check(path);
  } finally {
    await discardCheckout(commonFolder, path);
  }
}
