// c2c's own record of each worktree that it has made. No sandbox can write it, so it can be trusted to say where git is.
import type { Context } from "../../identity/context.ts";
import { openPrivate, readText, realPath, removeFile, writeDurably } from "../../platform/files.ts";
import { UserError } from "../../util/errors.ts";
import { sha256Hex } from "../../util/hash.ts";
import { basename, dirname, resolve } from "../../util/paths.ts";

/** A worktree that c2c has made, for a job or a member of a team. */
export interface OwnWorktree {
  path: string;
  /** Its own git folder. */
  gitFolder: string;
  /** The git folder that all worktrees of the clone share. */
  commonFolder: string;
  /** The branch that takes its work, whichever is checked out. */
  branch: string;
  /** The branch was there before, so c2c never deletes it. */
  isBranchBorrowed: boolean;
  startCommit: string;
  /** What `setup` changed, as rows of git's raw diff. Such a file is no work until somebody changes it again. */
  disregarded?: string[];
}

/** The folder of all of c2c's worktrees. It lies outside the state home, which every sandbox can write. */
export function worktreeHome({ env }: Pick<Context, "env">): string {
  const home = env("HOME");
  if (!home) throw new UserError("Cannot find a place for worktrees: set HOME");
  return realPath(resolve("/", `${home}/.local/share/c2c/worktrees`));
}

/** Where the worktree with this name lies, for the clone of a call. */
export function worktreePath(context: Pick<Context, "env" | "repository">, name: string): string {
  const { path, worktree } = context.repository, clone = realPath(path ?? worktree);
  const title = basename(clone).replace(/[^\w-]+/g, "-").replace(/^-/, "").slice(0, 40);
  return `${worktreeHome(context)}/${title}-${sha256Hex(clone).slice(0, 6)}/${name}`;
}

/** The worktree that c2c has made at a path, if it has. Any path is safe to give. */
export function openWorktree(context: Pick<Context, "env">, path: string): OwnWorktree | undefined {
  const place = resolve("/", path);
  const text = dirname(dirname(place)) === worktreeHome(context) ? readText(recordFile(place)) : undefined;
  return text === undefined ? undefined : JSON.parse(text);
}

/** Records a worktree, in place of any earlier one at its path. */
export function saveRecord(worktree: OwnWorktree): void {
  writeDurably(recordFile(worktree.path), new TextEncoder().encode(`${JSON.stringify(worktree, null, 2)}\n`));
}

/** Forgets a worktree that has been removed. */
export function removeRecord({ path }: OwnWorktree): void {
  for (const file of [recordFile(path), lockFile(path)]) removeFile(file);
}

/** Waits until no other process of c2c's is moving a worktree's branch, and keeps them waiting. */
export async function lockWorktree({ path }: OwnWorktree): Promise<Disposable> {
  const lock = openPrivate(lockFile(path));
  await lock.lock(true);
  return lock;
}

function lockFile(path: string): string {
  return `${recordFile(path)}.lock`;
}

function recordFile(path: string): string {
  return `${dirname(path)}/.${basename(path)}.json`;
}
