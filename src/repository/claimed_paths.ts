// Turns paths, as they were typed anywhere in any checkout, into the one form in which claims hold them.
import type { Context } from "../identity/context.ts";
import { ANY_OWNER, git } from "../platform/git.ts";
import { type RealPath, realPaths } from "../platform/real_paths.ts";
import { clonesIn } from "../store/clones.ts";
import { UserError } from "../util/errors.ts";
import { expandBraces, fold, hasExtension, isGlob } from "../util/glob.ts";
import { quoted } from "../util/names.ts";
import { isWithin } from "../util/paths.ts";

const MAX_PATH_LENGTH = 500;

/** Where some paths were typed, and how many they may come to. */
export interface PathOptions {
  /** The folder in which relative paths start. */
  folder: string;
  /** The folder that stands in for the repository where there is none. */
  home: string;
  limit: number;
}

/**
 * Each path or glob relative to the repository, with a slash after a folder, or nothing if there are more than the
 * limit. With no repository they stay absolute, since all such folders share one broker.
 */
export function claimedPaths(context: Context, typed: readonly string[], options: PathOptions): string[] | undefined {
  const { folder, home, limit } = options;
  if (typed.length > limit) return undefined;
  const absolute = (path: string): string => {
    const expanded = path.replace(/^~(?=\/|$)/, () => context.env("HOME") ?? "~");
    return expanded.startsWith("/") ? expanded : `${folder}/${expanded}`;
  };
  const given = typed.map(parsePath), found = realPaths(given.map(absolute));
  const paths: string[] = [];
  for (const [index, path] of given.entries()) {
    const expanded = found[index]!.type === "missing" ? expandBraces(path, limit) : [path];
    if (!expanded || paths.push(...expanded) > limit) return undefined;
  }
  const isUnchanged = paths.every((path, index) => path === given[index]);
  const worktrees = worktreesOf(context);
  return (isUnchanged ? found : realPaths(paths.map(absolute))).map((real, index) => {
    const tops = worktrees.length > 0 ? worktrees : [home];
    // One worktree may lie inside another, and is then the one that counts.
    const [top] = tops.filter((top) => isWithin(fold(real.path), fold(top))).sort((a, b) => b.length - a.length);
    if (top === undefined) {
      throw new UserError(
        `Cannot use ${quoted(paths[index]!)}: it is outside ${quoted(tops[0]!)}. Give a path in there, or a name ` +
          "with --name",
      );
    }
    const relative = worktrees.length > 0 ? real.path.split("/").slice(top.split("/").length).join("/") : real.path;
    return relative === "" ? "**" : isFolder(real, paths[index]!) ? relative.replace(/\/?$/, "/") : relative;
  });
}

function parsePath(text: string): string {
  if (text.trim() === "" || text.length > MAX_PATH_LENGTH || /\p{Cc}/u.test(text)) {
    throw new UserError(
      `Cannot use the path ${quoted(text)}: give 1 to ${MAX_PATH_LENGTH} characters, with no control character`,
    );
  }
  // Models escape these for the shell even inside quotes.
  return text.replace(/\\(?=[[\]()])/g, "");
}

function isFolder({ path, type }: RealPath, typed: string): boolean {
  if (type !== "missing") return type === "folder";
  return typed.endsWith("/") || (!isGlob(path) && !hasExtension(path));
}

/** The worktrees of every clone whose agents are in the call's broker. */
function worktreesOf(context: Context): string[] {
  const { store, broker, repository: { path, worktree } } = context;
  const known = clonesIn(store, broker.id).map((clone) => clone.path);
  const clones = known.length > 0 || path === undefined || broker.kind === "sessions" ? known : [path];
  const listed = clones.flatMap((clone) =>
    git(clone, [...ANY_OWNER, "worktree", "list", "--porcelain"])?.match(/(?<=^worktree ).*/gm) ?? []
  );
  // Git lists a submodule's own worktree by its git folder, and a worktree that was moved by its old place.
  return clones.includes(path!) ? [worktree, ...listed] : listed;
}
