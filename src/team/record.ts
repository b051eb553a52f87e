// What the person has approved for a clone's team. It is kept where no sandbox can write.
import type { Context } from "../identity/context.ts";
import { makePrivateFolder, readText, realPath, writeDurably } from "../platform/files.ts";
import type { Launcher } from "../supervisor/launcher.ts";
import { UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import type { Commands, Member, TeamConfig } from "./config.ts";

/** All that `team up` will do. A change to any of it needs the person's approval again. */
export interface Plan extends TeamConfig {
  base: string;
  members: (Member & { grants: Launcher["grants"] })[];
}

/** What c2c keeps about one clone's team. */
export interface TeamRecord {
  /** The plan that was last approved. */
  plan?: Plan;
  /** The commands that were last approved, with a plan or for a merge. */
  commands?: Commands;
  /** Every member that has been started, and may still run or have a worktree. */
  aliases: string[];
  /** The members whose worktrees have yet to see `setup` succeed. */
  unprepared: string[];
  /** The branch of each removed worktree, by its path. One that it was on before may hold unfinished work. */
  lastBranches: Record<string, string>;
}

/** The private folder of a clone's team. */
export function teamFolder({ roots, repository }: Context): string {
  if (!repository.path) throw new UserError("A team needs a git repository: run this in one");
  if (!roots.protected) {
    throw new UserError(
      "There is no safe place for your approval: set HOME, and keep c2c's state out of that folder itself",
    );
  }
  return `${roots.protected}/teams/${sha256Hex(realPath(repository.path)).slice(0, 12)}`;
}

/** The record of a call's clone. */
export function readRecord(context: Context): TeamRecord {
  const text = readText(`${teamFolder(context)}/team.json`);
  return { aliases: [], unprepared: [], lastBranches: {}, ...text && JSON.parse(text) };
}

/** Changes the record of a call's clone. */
export function updateRecord(context: Context, change: (record: TeamRecord) => Partial<TeamRecord>): void {
  const record = readRecord(context), folder = teamFolder(context);
  makePrivateFolder(folder);
  writeDurably(
    `${folder}/team.json`,
    new TextEncoder().encode(JSON.stringify({ ...record, ...change(record) }, null, 2)),
  );
}

/** Whether something is just as it was approved. */
export function isAsApproved<Approved extends Commands>(present: Approved, approved: Approved | undefined): boolean {
  return JSON.stringify(present) === JSON.stringify(approved);
}
