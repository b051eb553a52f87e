import { findCaller } from "../../identity/caller.ts";
import { exists, realPath } from "../../platform/files.ts";
import { ANY_OWNER, runGit } from "../../platform/git.ts";
import { ConflictFinder, gitProblem } from "../../repository/conflicts/finder.ts";
import { type Conflict, type Findings, mirrored, rangeOf } from "../../repository/conflicts/findings.ts";
import { scratchFolder } from "../../repository/conflicts/scratch.ts";
import { workersIn } from "../../repository/workers.ts";
import { clonesIn } from "../../store/clones.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { matches } from "../../util/glob.ts";
import { quoted } from "../../util/names.ts";
import { isWithin, resolve } from "../../util/paths.ts";
import type { Call } from "../operation.ts";
import type { ConflictQuery, ConflictRow, ConflictRows } from "./conflict_rows.ts";

const SKIPPED_NAMED = 5;

/** Checks the worktrees of the caller's repository now. */
export async function surveyConflicts(call: Call, query: ConflictQuery): Promise<ConflictRows> {
  const problem = gitProblem();
  if (problem) throw new UserError(problem);
  const workers = workersIn(call, call.broker.id).map(({ peer, worktree }) => ({ peer, root: realPath(worktree) }))
    .filter(({ root }) => isWorktree(root) || !exists(root));
  const callerId = findCaller(call)?.id, here = call.cwdIfAny && call.repository.worktree;
  const own = here && isWorktree(here) ? here : workers.find(({ peer }) => peer.id === callerId)?.root;
  const active = [...new Set([own ?? [], workers.map(({ root }) => root)].flat())];
  const clones = query.all ? clonesIn(call.store, call.broker.id).map(({ path }) => path) : [];
  const others = worktreesBeside([here ?? [], active, clones].flat()).filter((root) => !active.includes(root));
  const roots = [...active, ...others];
  if (roots.length === 0) {
    return Object.assign([], { notes: ["This folder is in no git worktree, so nothing was checked."] });
  }
  const isWanted = pathFilter(query.paths, { cwd: call.cwdIfAny, own, roots });

  using finder = new ConflictFinder(scratchFolder(call, `command-${crypto.randomUUID()}`));
  const unpaired = query.all ? [] : others;
  const findings = await finder.check({ worktrees: query.all ? roots : active, unpaired, signal: call.signal });

  const aliasesIn = (worktree: string): string[] =>
    workers.filter(({ root }) => root === worktree).map(({ peer }) => peer.alias);
  const names = new Map(findings.worktrees.map(({ path, branch }) => {
    const who = path === own ? "this worktree" : aliasesIn(path).join(", ") || path;
    return [path, branch ? `${who} (${branch})` : who];
  }));
  const notes = notesOn(findings, { names, unpaired }).map(escapeUntrustedLine);
  // An empty result would pass for good news.
  if (findings.conflicts.length === 0 && findings.worktrees.every(({ problem }) => problem)) {
    throw new UserError(notes.join(" "));
  }
  const rows = ownFirst(findings.conflicts, own)
    .map((conflict) => rowOf(conflict, { aliasesIn, isWanted, withHunks: query.hunks }))
    .filter(({ files, more_files }) => files.length > 0 || more_files);
  return Object.assign(rows, { names, notes });
}

function isWorktree(folder: string): boolean {
  return exists(`${folder}/.git`);
}

/** Every worktree that is still there, of the repositories that hold these folders. */
function worktreesBeside(folders: readonly string[]): string[] {
  const found = new Set<string>();
  for (const folder of folders) {
    if (found.has(folder)) continue;
    const { stdout } = runGit(folder, [...ANY_OWNER, "worktree", "list", "--porcelain", "-z"]);
    for (const [first = "", ...attributes] of stdout.split("\0\0").map((record) => record.split("\0"))) {
      const root = first.slice("worktree ".length);
      if (root && !attributes.includes("bare") && isWorktree(root)) found.add(realPath(root));
    }
  }
  return [...found];
}

/** A path is taken from the caller's folder, as git takes it, and then stands for that file in every worktree. */
function pathFilter(
  paths: string[],
  place: { cwd?: string; own?: string; roots: string[] },
): (path: string) => boolean {
  const innermostFirst = place.roots.toSorted((a, b) => b.length - a.length);
  const worktreeAround = (path: string): string | undefined => innermostFirst.find((root) => isWithin(path, root));
  const from = place.cwd && worktreeAround(place.cwd) ? place.cwd : place.own ?? place.roots[0]!;
  const patterns = paths.map((path) => {
    const spelt = resolve(from, path),
      absolute = worktreeAround(spelt) ? spelt : realPath(spelt),
      root = worktreeAround(absolute);
    if (root) return absolute.slice(root.length + 1);
    throw new BadCombination(`Cannot show conflicts in ${quoted(path)}: give a path inside the repository`);
  });
  return (path) =>
    patterns.length === 0 || patterns.some((pattern) => !pattern || matches(pattern, path) || isWithin(path, pattern));
}

function ownFirst(conflicts: readonly Conflict[], own: string | undefined): Conflict[] {
  const turned = conflicts.map((conflict) =>
    conflict.theirs.type === "worktree" && conflict.theirs.path === own ? mirrored(conflict, own) : conflict
  );
  return turned.sort((a, b) => Number(b.ours === own) - Number(a.ours === own));
}

function rowOf(
  { ours, theirs, files, moreFiles }: Conflict,
  view: { aliasesIn: (worktree: string) => string[]; isWanted: (path: string) => boolean; withHunks: boolean },
): ConflictRow {
  const worktrees = theirs.type === "worktree" ? [ours, theirs.path] : [ours];
  return {
    aliases: worktrees.flatMap(view.aliasesIn),
    worktrees,
    base: theirs.type === "base" ? theirs.branch : undefined,
    files: files.filter(({ path, theirPath = path }) => [path, theirPath].some(view.isWanted)).map((file) => ({
      path: file.path,
      their_path: file.theirPath,
      kind: file.kind,
      lines: file.hunks.map((hunk) => rangeOf(hunk.ours)),
      hunks: view.withHunks ? file.hunks : undefined,
    })),
    more_files: moreFiles,
  };
}

function notesOn(
  { worktrees }: Findings,
  { names, unpaired }: { names: Map<string, string>; unpaired: string[] },
): string[] {
  const troubled = Map.groupBy(worktrees.filter(({ problem }) => problem), ({ problem }) => problem);
  const problems = [...troubled].map(([problem, those]) =>
    `Could not check ${those.map(({ path }) => names.get(path)).join(", ")}. ${problem}.`
  );
  const tooLarge = worktrees.filter(({ skipped }) => skipped.length > 0).map(({ path, skipped }) => {
    const named = skipped.slice(0, SKIPPED_NAMED).join(", ") + (skipped.length > SKIPPED_NAMED ? " and more" : "");
    return `Too large to check in ${names.get(path)}: ${named}.`;
  });
  // One that has changed nothing cannot conflict with another.
  const { length } = worktrees.filter(({ path, changed }) => changed.length > 0 && unpaired.includes(path));
  const subject = length === 1 ? "1 worktree with no agent was" : `${length} worktrees with no agent were`;
  return [...problems, ...tooLarge, ...length > 0 ? [`${subject} compared only with the base: add --all.`] : []];
}
