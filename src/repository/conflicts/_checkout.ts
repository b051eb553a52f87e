// What the user's repository says about one worktree. Nothing here reads an object or the index.
import { exists, realPath } from "../../platform/files.ts";
import { UserError } from "../../util/errors.ts";
import { basename, dirname, resolve } from "../../util/paths.ts";
import { decode, fields } from "./_bytes.ts";
import { contentOf, versionOf } from "./_files.ts";
import type { Git } from "./_git.ts";

/** A worktree's place in its repository. */
export interface Checkout {
  /** Its own git folder. */
  gitFolder: string;
  /** The git folder that all worktrees of the clone share. */
  commonFolder: string;
  /** The main worktree or, where there is none, the shared git folder. */
  mainFolder: string;
  hashFormat: string;
  /** The parents that a commit made now would have: HEAD, and whatever is being merged. None before the first commit. */
  parents: string[];
  branch?: string;
  /** Those of the user's settings that decide what a file holds or how it merges, as `key=value`. */
  settings: string[];
  isPartial: boolean;
  /** Whether the user's config names a filter. */
  hasFilters: boolean;
  /** The files that all this was read from, and their version then. */
  sources: string[];
  version: string;
}

// None of these names a program.
const CARRIED_OVER = new Set([
  ...["autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode", "trustctime", "checkstat"]
    .map((name) => `core.${name}`),
  ...["core.excludesfile", "core.attributesfile", "core.sparsecheckout", "core.sparsecheckoutcone"],
  ...["merge.renames", "merge.renamelimit", "merge.directoryrenames", "merge.renormalize"],
  ...["diff.renames", "diff.renamelimit", "sparse.expectfilesoutsideofpatterns"],
]);

/** Looks at the worktree with this root, or gives `last` if nothing that it was read from has changed. */
export async function readCheckout(root: string, { git, last }: { git: Git; last?: Checkout }): Promise<Checkout> {
  if (last && versionOf(last.sources) === last.version) return last;
  if (!exists(root)) throw new UserError("Its folder has been removed: run `git worktree prune`");
  if (!exists(`${root}/.git`)) throw new UserError("It is not a git worktree: work in one to have it checked");
  // The version is taken before git is asked, so that a change in between is noticed next time. A first look does not
  // know the files yet, and looks again.
  const version = last && versionOf(last.sources);
  const checkout = await ask(root, git);
  if (version !== undefined && checkout.sources.join() === last?.sources.join()) return { ...checkout, version };
  return readCheckout(root, { git, last: checkout });
}

/** The branch that a rebase or a bisection will return to. */
export function suspendedBranch(gitFolder: string): string | undefined {
  const [name] = suspensionFiles(gitFolder).map((file) => decode(contentOf(file)).trim()).filter(Boolean);
  return name && !/^(detached HEAD|[0-9a-f]{40,})$/.test(name) ? name.replace(/^refs\/heads\//, "") : undefined;
}

/** The files in which git keeps that. */
export function suspensionFiles(gitFolder: string): string[] {
  return ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"].map((name) => `${gitFolder}/${name}`);
}

/** The files that change when one of these refs moves. */
export function refFiles(commonFolder: string, refs: readonly string[]): string[] {
  return [...refs, "packed-refs", "reftable/tables.list"].map((name) => `${commonFolder}/${name}`);
}

async function ask(root: string, git: Git): Promise<Checkout> {
  const query = ["--show-object-format", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel"];
  const [answer, config] = await Promise.all([
    git(["rev-parse", ...query, "--revs-only", "HEAD", "--symbolic-full-name", "HEAD"]).then(decode),
    git(["config", "--list", "--null", "--show-origin"]).then((output) => parseConfig(root, decode(output))),
  ]);
  const [, hashFormat, gitFolder, commonFolder, top, head, ref] =
    /^(\w+)\n(\/[^]*?)\n(\/[^]*?)\n(\/[^]*?)\n(?:([0-9a-f]{40,})\n(.*)\n)?$/.exec(answer) ?? [];
  if (!hashFormat || !gitFolder || !commonFolder || top !== realPath(root)) {
    throw new UserError("Git does not take it for the root of a worktree: run `git worktree repair` there");
  }
  const merging = contentOf(`${gitFolder}/MERGE_HEAD`).match(/^[0-9a-f]{40,}$/gm) ?? [];
  const own = ["HEAD", "MERGE_HEAD", "config.worktree", "reftable/tables.list"].map((name) => `${gitFolder}/${name}`);
  const named = /^ref: (refs\/.*)/.exec(decode(contentOf(own[0]!)))?.slice(1) ?? [];
  const keys = [...config.values.keys()];
  return {
    gitFolder,
    commonFolder,
    mainFolder: mainFolderOf({ top, gitFolder, commonFolder }, config.values.get("core.worktree")),
    hashFormat,
    parents: head ? [head, ...merging] : [],
    branch: /^refs\/heads\/(.+)/.exec(ref ?? "")?.[1] ?? suspendedBranch(gitFolder),
    settings: keys.filter((key) => CARRIED_OVER.has(key)).map((key) => `${key}=${config.values.get(key)}`),
    isPartial: keys.some((key) => /^(remote\..*\.promisor|extensions\.partialclone)$/.test(key)),
    hasFilters: keys.some((key) => key.startsWith("filter.")),
    sources: [`${root}/.git`, ...own, ...suspensionFiles(gitFolder), ...refFiles(commonFolder, named), ...config.files],
    version: "",
  };
}

function parseConfig(root: string, output: string): { values: Map<string, string>; files: Set<string> } {
  const values = new Map<string, string>(), files = new Set<string>(), parts = fields(output);
  for (let at = 0; at < parts.length; at += 2) {
    if (parts[at]!.startsWith("file:")) files.add(resolve(root, parts[at]!.slice("file:".length)));
    const [, key, value = "true"] = /^(.*)(?:\n([^]*))?/.exec(parts[at + 1]!)!;
    values.set(key!, value);
  }
  return { values, files };
}

function mainFolderOf(place: { top: string; gitFolder: string; commonFolder: string }, configured?: string): string {
  const { top, gitFolder, commonFolder } = place;
  if (gitFolder === commonFolder) return top;
  if (basename(commonFolder) === ".git") return dirname(commonFolder);
  return resolve(commonFolder, configured ?? ".");
}
