// The texts of the watcher's notices. They name no command, since a client may not have that one pre-approved.
import type { Worker } from "../../coordination/workers.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { firstOf } from "../../util/lists.ts";
import { type FileConflict, rangeOf, rangeText } from "../conflicts/findings.ts";

/** The other side of a conflict. */
export type Opponent = { type: "base"; branch: string } | { type: "workers"; workers: Worker[]; branch?: string };

/** How much a notice says. */
interface Detail {
  files: number;
  pathLength: number;
  showsHunk?: boolean;
  showsTask?: boolean;
  showsBranch?: boolean;
}

// With its envelope and the guidance after that, a notice then stays under 150 tokens.
const MAX_TOKENS = 66;
const MOST_DETAILED_FIRST: readonly Detail[] = [
  { files: 3, pathLength: 120, showsHunk: true, showsTask: true, showsBranch: true },
  { files: 3, pathLength: 120, showsTask: true, showsBranch: true },
  { files: 1, pathLength: 120, showsTask: true, showsBranch: true },
  { files: 1, pathLength: 60, showsBranch: true },
  { files: 1, pathLength: 40 },
  { files: 1, pathLength: 12 },
];
const MOST_RANGES = 3;
const MOST_ALIASES = 2;
const LONGEST_LABEL = 48;
const KINDS: Record<FileConflict["kind"], string> = {
  "content": "",
  "add/add": " (both added it)",
  "modify/delete": " (one deleted it)",
  "rename": " (renamed)",
  "binary": " (binary)",
  "submodule": " (submodule)",
  "type": " (changed type)",
};

/** Tells of files that git could not merge. */
export function conflictNotice(files: readonly FileConflict[], opponent: Opponent): string {
  return fitting((detail) => {
    const where = firstOf(files.map((file) => placeOf(file, detail)), { most: detail.files });
    const [only, second] = files.flatMap(({ hunks }) => hunks);
    const hunk = detail.showsHunk && files.length === 1 && only?.theirs.text && !second
      ? ` Their lines:\n${only.theirs.text.replace(/\r?\n$/, "").replace(/^/gm, "> ")}\n`
      : " ";
    return `Merge conflict with ${nameOf(opponent, detail)} in ${where}.${hunk}${adviceOn(opponent)}`;
  });
}

/** Tells an agent that it has changed files which another has claimed. */
export function trespassNotice(paths: readonly string[], holder: string): string {
  return fitting((detail) =>
    `You changed ${pathsOf(paths, detail)}, which ${holder} has claimed. Undo that, or agree on it with them.`
  );
}

/** Tells the holder of a claim that another has changed files under it. */
export function claimCrossedNotice(paths: readonly string[], editor: string): string {
  return fitting((detail) =>
    `${editor} changed ${pathsOf(paths, detail)}, which you have claimed. Tell them if that is in your way.`
  );
}

/** Tells an agent that another one edits the same files in the same worktree. */
export function sharedEditNotice(paths: readonly string[], other: string): string {
  return fitting((detail) =>
    `You and ${other} have both just changed ${pathsOf(paths, detail)} in the worktree that you share. ` +
    "Read it again before you edit, and agree who goes on."
  );
}

function fitting(textFor: (detail: Detail) => string): string {
  const texts = MOST_DETAILED_FIRST.map(textFor);
  return texts.find((text) => estimatedTokens(text) <= MAX_TOKENS) ?? texts.at(-1)!;
}

/** About what a model's tokenizer counts for prose and code. Any byte outside ASCII may be a token. */
function estimatedTokens(text: string): number {
  const pieces = text.match(/[A-Z]?[a-z]{1,8}|\d{1,3}| (?=\d)|\s{2,16}|[\n\t!-~]/g)?.length ?? 0;
  return pieces + new TextEncoder().encode(text.replace(/[\n\t -~]/g, "")).length;
}

function nameOf(opponent: Opponent, { showsBranch, showsTask }: Detail): string {
  if (opponent.type === "base") return `the base branch${showsBranch ? ` ${label(opponent.branch)}` : ""}`;
  const { workers, branch } = opponent, task = workers[0]!.peer.task;
  const facts = [showsBranch && branch && `branch ${label(branch)}`, showsTask && task && `task: ${label(task)}`]
    .filter(Boolean);
  return `${aliasesOf(workers)}${facts.length > 0 ? ` (${facts.join(", ")})` : ""}`;
}

function adviceOn(opponent: Opponent): string {
  if (opponent.type === "base") return "Bring that branch into yours soon, and resolve it.";
  return opponent.workers.some(({ isRunning }) => isRunning)
    ? "Agree with them who changes this."
    : "That job has ended: build on its work, or tell your user.";
}

function placeOf({ path, kind, hunks }: FileConflict, detail: Detail): string {
  const ranges = hunks.slice(0, MOST_RANGES).map(({ ours }) => rangeText(rangeOf(ours)));
  const lines = ranges.length > 0 ? `:${ranges.join()}${hunks.length > MOST_RANGES ? ",…" : ""}` : "";
  return `${endOf(path, detail)}${lines}${KINDS[kind]}`;
}

function pathsOf(paths: readonly string[], detail: Detail): string {
  return firstOf(paths.map((path) => endOf(path, detail)), { most: detail.files });
}

function aliasesOf(workers: readonly Worker[]): string {
  return firstOf(workers.map(({ peer }) => peer.alias), { most: MOST_ALIASES });
}

function endOf(path: string, { pathLength }: Detail): string {
  return escapeUntrustedLine(path.length > pathLength ? `…${path.slice(-pathLength).toWellFormed()}` : path);
}

function label(text: string): string {
  return escapeUntrustedLine(text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL).toWellFormed()}…` : text);
}
