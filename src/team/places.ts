// Where a team's members work.
import type { Context } from "../identity/context.ts";
import { exists } from "../platform/files.ts";
import { checkoutsOf, placeOf, tipOf } from "../repository/work/checkouts.ts";
import { openWorktree, type OwnWorktree, worktreePath } from "../repository/work/record.ts";
import { catchUp } from "../repository/work/update.ts";
import { findInstance } from "../supervisor/places.ts";
import { UserError } from "../util/errors.ts";
import { CONFIG_NAME } from "./config.ts";

/** A clone's main worktree, and the branch that its team's work is merged into. */
export interface Home {
  root: string;
  commonFolder: string;
  base: string;
}

/** The root of the main worktree, which holds `c2c.toml`. */
export function rootOf({ repository }: Context): string {
  if (!repository.path) throw new UserError("A team needs a git repository: run this in one");
  // In a submodule, or beside a bare repository, git's folder is not inside a worktree.
  return exists(`${repository.path}/.git`) ? repository.path : repository.worktree;
}

/** Finds the base branch: the one that is named, else the main worktree's. */
export async function homeOf(context: Context, named: string | undefined): Promise<Home> {
  const root = rootOf(context), { commonFolder } = await placeOf(root);
  const base = named ?? (await checkoutsOf(commonFolder))[0]!.branch;
  if (!base) throw new UserError(`${root} is on no branch: switch to one, or set \`base\` in ${CONFIG_NAME}`);
  if (!await tipOf(commonFolder, base)) {
    throw new UserError(`There is no branch "${base}": make it, or correct \`base\` in ${root}/${CONFIG_NAME}`);
  }
  return { root, commonFolder, base };
}

/** Where a member's own worktree lies. */
export function memberPath(context: Context, alias: string): string {
  return worktreePath(context, `team-${alias.toLowerCase()}`);
}

/** A member's own worktree, if it has been made. */
export function worktreeOf(context: Context, alias: string): OwnWorktree | undefined {
  return openWorktree(context, memberPath(context, alias));
}

/** Whether a member's instance is running. */
export function isRunning(context: Context, alias: string): boolean {
  return findInstance(context, alias)?.isRunning ?? false;
}

/** Moves to the tip of the base branch the worktrees of those members that have no unmerged work. */
export async function catchUpMembers(
  context: Context,
  { members, base, onProblem }: { members: readonly { alias: string }[]; base: string; onProblem(text: string): void },
): Promise<void> {
  for (const { alias } of members) {
    try {
      const worktree = worktreeOf(context, alias), target = worktree && await tipOf(worktree.commonFolder, base);
      if (target) await catchUp(worktree, target);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      onProblem(`The worktree of ${alias} stays behind ${base}: ${error.message}`);
    }
  }
}
