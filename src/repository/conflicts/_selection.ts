// Chooses the files that are small and few enough to be read.
import { decode, encode, fields, quote } from "./_bytes.ts";
import { entryAt } from "./_files.ts";
import { type Git, GitFailure } from "./_git.ts";
import { MAX_FILE_BYTES, MAX_UNTRACKED_BYTES, MAX_UNTRACKED_FILES } from "./limits.ts";

/** A worktree, and git with a copy of its real index. */
export interface Disk {
  root: string;
  git: Git;
}

/** The files to read, with their sizes, and the files and folders to leave out. */
export interface Selection {
  sizes: Map<string, number>;
  skipped: string[];
}

/** Whether Deno can name this path. It cannot where the name is not UTF-8. */
export function isNameable(path: string): boolean {
  return encode(decode(path)) === path;
}

/** Leaves out those of these files that are too large, or are pipes or devices. */
export async function selectSmall(disk: Disk, paths: readonly string[]): Promise<Selection> {
  const sizes = new Map<string, number>(), skipped: string[] = [];
  for (const path of paths) {
    const size = isNameable(path) ? sizeOf(`${disk.root}/${decode(path)}`) : await sizeByGit(disk, path);
    if (size > MAX_FILE_BYTES) skipped.push(path);
    else sizes.set(path, size);
  }
  return { sizes, skipped };
}

/** The untracked files that are not ignored. Past the limits, the untracked folders that hold the most are left out. */
export async function selectUntracked(disk: Disk): Promise<Selection> {
  const list = async (...more: string[]): Promise<string[]> =>
    fields(await disk.git(["ls-files", "-z", "--others", "--exclude-standard", ...more]));
  // A name that ends with a slash is a worktree or a repository of its own.
  const paths = (await list()).filter((path) => !path.endsWith("/"));
  if (paths.length <= MAX_UNTRACKED_FILES) {
    const all = await selectSmall(disk, paths);
    if (totalOf(all) <= MAX_UNTRACKED_BYTES) return all;
  }
  const outermost = new Set(await list("--directory"));
  const groups = Map.groupBy(paths, (path) => foldersAbove(path).find((folder) => outermost.has(`${folder}/`)) ?? path);
  const sizes = new Map<string, number>(), skipped: string[] = [];
  let room = MAX_UNTRACKED_BYTES;
  for (const [name, members] of [...groups].sort(([, a], [, b]) => a.length - b.length)) {
    const group = sizes.size + members.length <= MAX_UNTRACKED_FILES ? await selectSmall(disk, members) : undefined;
    if (!group || totalOf(group) > room) {
      skipped.push(name === members[0] ? name : `${name}/`);
      continue;
    }
    room -= totalOf(group);
    for (const [path, size] of group.sizes) sizes.set(path, size);
    skipped.push(...group.skipped);
  }
  return { sizes, skipped };
}

/** The folders that hold a path, outermost first. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let at = path.indexOf("/"); at >= 0; at = path.indexOf("/", at + 1)) folders.push(path.slice(0, at));
  return folders;
}

/** How much git would have to read at a path. */
export function sizeOf(path: string): number {
  const entry = entryAt(path);
  return !entry || entry.isDirectory ? 0 : entry.isFile || entry.isSymlink ? entry.size : Infinity;
}

function totalOf({ sizes }: Selection): number {
  return sizes.values().reduce((sum, size) => sum + size, 0);
}

/** Git tells no file's size, but refuses to map one that is over a limit. Most files are under the first of these. */
async function sizeByGit({ git }: Disk, path: string): Promise<number> {
  for (const limit of [MAX_UNTRACKED_BYTES / 1024, MAX_FILE_BYTES]) {
    try {
      const args = ["-c", "core.bigFileThreshold=1024g", "hash-object", "--no-filters", "--stdin-paths"];
      await git(args, { input: `${quote(path)}\n`, env: { GIT_MMAP_LIMIT: String(limit) } });
      return limit;
    } catch (error) {
      if (!(error instanceof GitFailure)) throw error;
    }
  }
  return Infinity;
}
