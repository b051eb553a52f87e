import type { ConflictKind, Hunk } from "../../repository/conflicts/findings.ts";

/** What a caller asks of `conflicts`. */
export interface ConflictQuery {
  paths: string[];
  all: boolean;
  hunks: boolean;
}

/** A file that would conflict. */
export interface FileRow {
  path: string;
  /** Its path on the other side, where a rename has made that another. */
  their_path?: string;
  kind: ConflictKind;
  /** The first and last line of each conflict, in the first worktree. */
  lines: [number, number][];
  hunks?: Hunk[];
}

/** Two worktrees that conflict, or one and its base branch. */
export interface ConflictRow {
  /** The agents in them, those of the first worktree first. */
  aliases: string[];
  worktrees: string[];
  base?: string;
  files: FileRow[];
  /** How many further files conflict. */
  more_files?: number;
}

/** The result of `conflicts`. Its JSON is the rows alone. */
export interface ConflictRows extends Array<ConflictRow> {
  /** What was not checked, or is not shown, each on one line. */
  notes: string[];
  /** What to call each worktree in a sentence. */
  names?: ReadonlyMap<string, string>;
}

/** Leaves out the hunks, and then the files, that would make a client cut the result short, and says so. */
export function withinSize(rows: ConflictRows, maxCharacters: number): ConflictRows {
  const sizeOf = (value: unknown): number => JSON.stringify(value).length + 1;
  let excess = sizeOf(rows) + sizeOf(rows.notes) - maxCharacters;
  if (excess <= 0) return rows;
  for (const file of rows.flatMap(({ files }) => files).reverse()) {
    while (excess > 0 && file.hunks?.length) excess -= sizeOf(file.hunks.pop());
  }
  for (const row of rows.toReversed()) {
    while (excess > 0 && row.files.length > 1) {
      excess -= sizeOf(row.files.pop());
      row.more_files = (row.more_files ?? 0) + 1;
    }
  }
  rows.notes.push("Some of this was left out for its length: name a path to see it.");
  return rows;
}
