import { basename } from "../../util/paths.ts";
import { decode, fields } from "./_bytes.ts";
import type { Checkout } from "./_checkout.ts";
import { entryAt, versionOf } from "./_files.ts";
import { onlyFiltered } from "./_filtered.ts";
import { type Git, GitFailure } from "./_git.ts";
import { copyOfIndex, copyRealIndex, resetIndex } from "./_indexes.ts";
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
const FILES_PER_POLL = 500;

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
  readonly #checkout: Checkout;
  #realIndex = { version: "", written: new Date(0) };
  #last?: Snapshot | GitFailure;
  /** How the index that follows the disk differs from the real one. */
  #own = { added: new Set<string>(), deleted: [] as string[], isRewritten: false };

  constructor(root: string, { scratch, checkout }: { scratch: ScratchRepository; checkout: Checkout }) {
    this.#git = scratch.git;
    this.#folder = scratch.folder;
    this.#checkout = checkout;
    const env = { GIT_INDEX_FILE: copyOfIndex(scratch.folder) };
    this.#disk = { root, git: (args, options) => scratch.git(args, { ...options, env: { ...env, ...options?.env } }) };
  }

  /** Takes a snapshot. The last outcome stands unless the files `mayDiffer`, or the real index has changed. */
  async take({ mayDiffer }: { mayDiffer: boolean }): Promise<Snapshot | GitFailure> {
    const { gitFolder } = this.#checkout, version = versionOf([`${gitFolder}/index`]);
    const outcome = version === this.#realIndex.version ? this.#last : undefined;
    if (outcome && !mayDiffer) return outcome;
    const last = outcome instanceof GitFailure ? undefined : outcome;
    this.#last = undefined; // If this is cancelled halfway, the next one starts afresh.
    if (!last) {
      this.#realIndex = { version, written: copyRealIndex(gitFolder, this.#folder) };
      this.#startOver();
    }
    try {
      return this.#last = await this.#follow(last);
    } catch (error) {
      if (error instanceof GitFailure) return this.#last = error;
      throw error;
    }
  }

  async #follow(last?: Snapshot): Promise<Snapshot> {
    // Until the index is written anew, git reads all the files of a fresh checkout at every look.
    if (last && !this.#own.isRewritten) await this.#update(["--force-write-index"], []);
    let [untracked, tracked] = await Promise.all([selectUntracked(this.#disk), this.#selectTracked()]);
    if (last && this.#mustStartOver(last, { untracked, tracked })) {
      last = undefined;
      this.#startOver();
      tracked = await this.#selectTracked();
    }
    const { added, deleted } = this.#own;
    const toRead = new Map([...tracked.sizes, ...untracked.sizes.entries().filter(([path]) => !added.has(path))]);
    if (tracked.deleted.length > 0) await this.#update(["--force-remove"], tracked.deleted);
    if (toRead.size > 0) await this.#read(toRead);
    this.#own.deleted = deleted.concat(tracked.deleted.filter((path) => !added.has(path)));
    this.#own.added = new Set(untracked.sizes.keys());
    const tree = last && toRead.size + tracked.deleted.length === 0
      ? last.tree
      : (await this.#git(["write-tree", "--missing-ok"])).trim();
    return { tree, skipped: [...new Set([...tracked.skipped, ...untracked.skipped])].sort() };
  }

  /** Whether the index that follows the disk holds something that only the real one can put right. */
  #mustStartOver(last: Snapshot, { untracked, tracked }: { untracked: Selection; tracked: Tracked }): boolean {
    const { added, deleted } = this.#own, gone = new Set(tracked.deleted), wasSkipped = new Set(last.skipped);
    const isNowLeftOut = (path: string): boolean => !untracked.sizes.has(path) && !gone.has(path);
    const isBack = (path: string): boolean => !isNameable(path) || !!entryAt(`${this.#disk.root}/${decode(path)}`);
    const touched = [...tracked.sizes.keys(), ...gone, ...new Set(untracked.sizes.keys()).difference(added)];
    return added.values().some(isNowLeftOut) || deleted.some(isBack) ||
      tracked.skipped.some((path) => !wasSkipped.has(path)) ||
      touched.some((path) => basename(path) === ".gitattributes");
  }

  #startOver(): void {
    resetIndex(this.#folder, this.#realIndex.written);
    this.#own = { added: new Set(), deleted: [], isRewritten: false };
  }

  // Unlike `git status`, this goes by times and sizes, and starts no git inside a submodule.
  async #selectTracked(): Promise<Tracked> {
    const rows = fields(await this.#git(["diff-files", "-z", "--name-status", "--ignore-submodules=dirty"]));
    const deleted = new Set<string>(), listed = new Set<string>();
    for (let at = 0; at < rows.length; at += 2) (rows[at] === "D" ? deleted : listed).add(rows[at + 1]!);
    let others = listed.difference(deleted);
    if (this.#checkout.hasFilters) {
      others = others.difference(await onlyFiltered(this.#disk, others, this.#realIndex.written));
    }
    return { ...await selectSmall(this.#disk, [...others]), deleted: [...deleted] };
  }

  /** Has git read these files, and stops it if one of them has meanwhile grown past the limit. */
  async #read(sizes: Map<string, number>): Promise<void> {
    const paths = [...sizes.keys()], growth = new AbortController();
    let next = 0;
    const lookForGrowth = (): void => {
      for (let left = Math.min(paths.length, FILES_PER_POLL); left > 0; left--) {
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

  async #update(options: string[], paths: string[], signal?: AbortSignal): Promise<void> {
    const input = paths.map((path) => `${path}\0`).join("");
    await this.#git(["update-index", ...options, "-z", "--stdin"], { input, signal });
    this.#own.isRewritten = true;
  }
}
