import { namesIn, removeFile, statOf } from "../../platform/files.ts";
import { basename } from "../../util/paths.ts";
import { decode, fields } from "./_bytes.ts";
import type { Checkout } from "./_checkout.ts";
import { entryAt, versionOf } from "./_files.ts";
import { type Git, GitFailure } from "./_git.ts";
import type { ScratchRepository } from "./_scratch_repository.ts";
import { type Disk, isNameable, type Selection, selectSmall, selectUntracked, sizeOf } from "./_selection.ts";
import { MAX_FILE_BYTES } from "./limits.ts";

/** What is on the disk in one worktree. */
export interface Snapshot {
  /** The tree that `git add -A` and `git write-tree` would give. */
  tree: string;
  skipped: string[];
}

/** The tracked files that may differ from an index. */
interface Tracked extends Selection {
  deleted: string[];
}

const GROWTH_POLL_MS = 50;

/**
 * Takes snapshots of one worktree. It keeps two indexes: a copy of the real one, which tells what is untracked, and
 * one that follows the disk, so that only the files which have changed since the last snapshot are read.
 */
export class Snapshots {
  /** How many bytes have been read from the worktree. */
  bytesRead = 0;
  readonly #disk: Disk;
  readonly #git: Git;
  readonly #folder: string;
  readonly #realIndex: string;
  #indexVersion?: string;
  #last?: Snapshot;
  /** How the index that follows the disk differs from the real one. */
  #added = new Set<string>();
  #deleted: string[] = [];

  constructor(root: string, { scratch, checkout }: { scratch: ScratchRepository; checkout: Checkout }) {
    this.#git = scratch.git;
    this.#folder = scratch.folder;
    this.#realIndex = `${checkout.gitFolder}/index`;
    const env = { GIT_INDEX_FILE: `${scratch.folder}/real-index` };
    this.#disk = { root, git: (args, options) => scratch.git(args, { ...options, env: { ...env, ...options?.env } }) };
  }

  /** Takes a snapshot. The last one will do unless the files `mayDiffer`, or the real index has changed. */
  async take({ mayDiffer }: { mayDiffer: boolean }): Promise<Snapshot> {
    const version = versionOf([this.#realIndex]);
    let last = version === this.#indexVersion ? this.#last : undefined;
    if (last && !mayDiffer) return last;
    this.#last = undefined; // If this fails halfway, the next one starts afresh.
    this.#indexVersion = version;
    if (!last) this.#copyRealIndex();
    let [untracked, tracked] = await Promise.all([selectUntracked(this.#disk), this.#selectTracked()]);
    if (last && this.#mustStartOver(last, { untracked, tracked })) {
      last = undefined;
      this.#startOver();
      tracked = await this.#selectTracked();
    }
    const toRead = new Map([...tracked.sizes, ...untracked.sizes.entries().filter(([path]) => !this.#added.has(path))]);
    if (tracked.deleted.length > 0) await this.#update(["--force-remove"], tracked.deleted);
    if (toRead.size > 0) await this.#read(toRead);
    this.#deleted = this.#deleted.concat(tracked.deleted.filter((path) => !this.#added.has(path)));
    this.#added = new Set(untracked.sizes.keys());
    const tree = last && toRead.size + tracked.deleted.length === 0
      ? last.tree
      : (await this.#git(["write-tree", "--missing-ok"])).trim();
    return this.#last = { tree, skipped: [...new Set([...tracked.skipped, ...untracked.skipped])].sort() };
  }

  /** Whether the index that follows the disk holds something that only the real one can put right. */
  #mustStartOver(last: Snapshot, { untracked, tracked }: { untracked: Selection; tracked: Tracked }): boolean {
    const deleted = new Set(tracked.deleted), wasSkipped = new Set(last.skipped);
    const isNowLeftOut = (path: string): boolean => !untracked.sizes.has(path) && !deleted.has(path);
    const isBack = (path: string): boolean => !isNameable(path) || !!entryAt(`${this.#disk.root}/${decode(path)}`);
    const touched = [...tracked.sizes.keys(), ...deleted, ...new Set(untracked.sizes.keys()).difference(this.#added)];
    return this.#added.values().some(isNowLeftOut) || this.#deleted.some(isBack) ||
      tracked.skipped.some((path) => !wasSkipped.has(path)) ||
      touched.some((path) => basename(path) === ".gitattributes");
  }

  #copyRealIndex(): void {
    const gitFolder = this.#realIndex.slice(0, -"/index".length);
    const sharedIn = (folder: string): string[] => namesIn(folder).filter((name) => name.startsWith("sharedindex."));
    copyIndex(this.#realIndex, `${this.#folder}/real-index`);
    for (const name of new Set([...sharedIn(gitFolder), ...sharedIn(this.#folder)])) {
      copyIndex(`${gitFolder}/${name}`, `${this.#folder}/${name}`);
    }
    this.#startOver();
  }

  #startOver(): void {
    removeFile(`${this.#folder}/index.lock`);
    copyIndex(`${this.#folder}/real-index`, `${this.#folder}/index`);
    this.#added = new Set();
    this.#deleted = [];
  }

  // Unlike `git status`, this goes by times and sizes, and starts no git inside a submodule.
  async #selectTracked(): Promise<Tracked> {
    const rows = fields(await this.#git(["diff-files", "-z", "--name-status", "--ignore-submodules=dirty"]));
    const deleted = new Set<string>(), others = new Set<string>();
    for (let at = 0; at < rows.length; at += 2) (rows[at] === "D" ? deleted : others).add(rows[at + 1]!);
    return { ...await selectSmall(this.#disk, [...others.difference(deleted)]), deleted: [...deleted] };
  }

  /** Has git read these files, and stops it if one of them has meanwhile grown past the limit. */
  async #read(sizes: Map<string, number>): Promise<void> {
    const paths = [...sizes.keys()], growth = new AbortController();
    let next = 0;
    const lookForGrowth = (): void => {
      for (let left = Math.min(paths.length, 500); left > 0; left--) {
        const path = decode(paths[next++ % paths.length]!);
        if (sizeOf(`${this.#disk.root}/${path}`) > MAX_FILE_BYTES) growth.abort(new GitFailure(`"${path}" is growing`));
      }
    };
    for (const size of sizes.values()) this.bytesRead += size;
    const timer = setInterval(lookForGrowth, GROWTH_POLL_MS);
    await this.#update(["--add", "--remove", "--replace"], paths, growth.signal).finally(() => clearInterval(timer));
    lookForGrowth();
    growth.signal.throwIfAborted();
  }

  #update(options: string[], paths: string[], signal?: AbortSignal): Promise<string> {
    return this.#git(["update-index", ...options, "-z", "--stdin"], { input: `${paths.join("\0")}\0`, signal });
  }
}

/** Keeps the index's time, from which git tells the files that may have changed in the second that it was written. */
function copyIndex(from: string, to: string): void {
  const file = statOf(from);
  removeFile(to);
  if (!file?.isFile) return;
  Deno.copyFileSync(from, to);
  Deno.utimeSync(to, file.mtime!, file.mtime!);
}
