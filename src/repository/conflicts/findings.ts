// What a check for merge conflicts finds. All paths in a worktree are relative to its root.

/** Some lines of one side's file. */
export interface Excerpt {
  /** The first line, counted from 1. */
  start: number;
  /** How many lines. It is 0 where this side has removed them, and `start` is then the line that follows. */
  count: number;
  /** The lines themselves, cut off if they are long. */
  text: string;
  isCut?: true;
}

/** One place in a file that two sides have changed in different ways. */
export interface Hunk {
  ours: Excerpt;
  theirs: Excerpt;
}

/** Why git cannot merge a file. */
export type ConflictKind = "content" | "add/add" | "modify/delete" | "rename" | "binary" | "submodule" | "type";

/** A file that git cannot merge. */
export interface FileConflict {
  /** Its path on our side or, if we no longer have it, on theirs. */
  path: string;
  /** Its path on their side, where a rename has made that another. */
  theirPath?: string;
  kind: ConflictKind;
  /** Empty unless the conflict is between lines of text. */
  hunks: Hunk[];
}

/** What keeps a worktree from being merged with another, or with its base branch. */
export interface Conflict {
  ours: string;
  theirs: { type: "worktree"; path: string } | { type: "base"; branch: string };
  files: FileConflict[];
  /** How many further files conflict, where there are too many to name. */
  moreFiles?: number;
}

/** One worktree, as a check found it. */
export interface WorktreeFindings {
  path: string;
  /** There is none where HEAD is detached, except during a rebase. */
  branch?: string;
  /** The files in which it differs from the last commit that it shares with the base branch. */
  changed: string[];
  /** The files that the base branch has changed since that commit. */
  incoming: string[];
  /** Those of `changed` whose content is new since the same finder's last look. Its first look gives none. */
  edited: string[];
  /** The files that were too large to look at, and the untracked folders, ending in a slash, that held too much. */
  skipped: string[];
  /** Why it could not be checked, with what to do about that. */
  problem?: string;
}

/** The outcome of one check. */
export interface Findings {
  worktrees: WorktreeFindings[];
  conflicts: Conflict[];
  /** The files that change whenever a base branch moves, or another branch becomes the base. Some may not exist. */
  baseFiles: string[];
}

/** What to check. */
export interface CheckRequest {
  /** The roots of the worktrees that are compared with their base branch, and with each other. */
  worktrees: readonly string[];
  /** The roots of further worktrees, which are compared only with their base branch. */
  unpaired?: readonly string[];
  /** Those whose files may have changed since the last check; by default, all. A new worktree is always read. */
  changed?: ReadonlySet<string>;
  signal?: AbortSignal;
}

/** The same conflict as the other worktree sees it. */
export function mirrored({ ours, files, ...rest }: Conflict, theirWorktree: string): Conflict {
  return {
    ...rest,
    ours: theirWorktree,
    theirs: { type: "worktree", path: ours },
    files: files.map(({ path, theirPath, kind, hunks }) => ({
      path: theirPath ?? path,
      theirPath: theirPath && path,
      kind,
      hunks: hunks.map(({ ours, theirs }) => ({ ours: theirs, theirs: ours })),
    })),
  };
}

/** The conflicts that a worktree is part of, each from its own side. */
export function conflictsOf(conflicts: readonly Conflict[], worktree: string): Conflict[] {
  return conflicts.flatMap((conflict) => {
    const { ours, theirs } = conflict;
    if (ours === worktree) return [conflict];
    return theirs.type === "worktree" && theirs.path === worktree ? [mirrored(conflict, worktree)] : [];
  });
}

/** An excerpt's first and last line. Lines that were removed are given as the one that follows them. */
export function rangeOf({ start, count }: Excerpt): [number, number] {
  return [start, start + Math.max(count - 1, 0)];
}

/** A range of lines as `12` or `12-14`. */
export function rangeText([first, last]: [number, number]): string {
  return first === last ? `${first}` : `${first}-${last}`;
}
