import { fields, quote } from "./_bytes.ts";
import { type Changes, type Entry, parseChanges } from "./_changes.ts";
import { type Git, GitFailure } from "./_git.ts";
import type { Memo } from "./_memo.ts";
import { type Merge, parseMerge } from "./_merge_output.ts";
import { COMMITTER } from "./_scratch_repository.ts";
import { MAX_FILE_BYTES } from "./limits.ts";

/** What to put at a path: an object, a new file, or nothing. */
export type Replacement = Entry | { mode: string; content: string } | undefined;

const MAX_BYTES_AT_ONCE = 4 * MAX_FILE_BYTES;
const COMMITS_SEARCHED = 500;

/** Git's operations on commits and trees, each run once for the same inputs. A commit may stand for its tree. */
export class Objects {
  /** `folder` is for temporary files, and `view` tells apart the ways in which shallow clones cut history off. */
  constructor(readonly git: Git, readonly place: { memo: Memo; folder: string; view: string }) {}

  /** Computes something once for the same inputs. */
  once<Result>(inputs: readonly (string | undefined)[], compute: () => Promise<Result>): Promise<Result> {
    return this.place.memo.get([this.place.view, ...inputs], compute);
  }

  commit(tree: string, parents: readonly string[]): Promise<string> {
    const args = ["commit-tree", "-m", "c2c", `${tree}^{tree}`, ...parents.flatMap((parent) => ["-p", parent])];
    return this.once(args, async () => (await this.git(args)).trim());
  }

  /** The best common ancestors of one commit and a merge of some others. Unrelated histories have none. */
  mergeBases(one: string, others: readonly string[]): Promise<string[]> {
    if (others.includes(one)) return Promise.resolve([one]);
    const args = ["merge-base", "--all", one, ...others];
    return this.once(args, async () => fields(await this.git(args, { maxCode: 1 }), "\n"));
  }

  /** The one of these commits that was made last. */
  newest(commits: readonly string[]): Promise<string> {
    const args = ["rev-list", "--max-count=1", ...commits, "--"];
    return this.once(args, async () => (await this.git(args)).trim());
  }

  /** The commits that these have, and `base` has not. */
  commitsBeyond(base: string, tips: readonly string[]): Promise<Set<string>> {
    const args = ["rev-list", ...tips, `^${base}`, "--"];
    return this.once(args, async () => new Set(fields(await this.git(args), "\n")));
  }

  /** The latest commits on a branch's own line since `fork`, oldest first, each with the paths that it changed. */
  history(fork: string, tip: string): Promise<{ commit: string; paths: Set<string> }[]> {
    return this.once(["history", fork, tip], async () => {
      const range = ["--first-parent", "--reverse", `--max-count=${COMMITS_SEARCHED}`, tip, `^${fork}`, "--"];
      const parts = fields(await this.git(["log", "-z", "--raw", "--no-renames", "--format=%H", ...range]));
      const commits: { commit: string; paths: Set<string> }[] = [];
      for (let at = 0; at < parts.length; at++) {
        if (/^\n?:/.test(parts[at]!)) commits.at(-1)!.paths.add(parts[++at]!);
        else commits.push({ commit: parts[at]!, paths: new Set() });
      }
      return commits;
    });
  }

  changes(from: string, to: string, { findRenames = false } = {}): Promise<Changes> {
    if (from === to) return Promise.resolve(parseChanges(""));
    const args = ["diff-tree", "-r", "-z", findRenames ? "-M" : "-t", "--ignore-submodules=none", from, to, "--"];
    return this.once(args, async () => parseChanges(await this.git(args)));
  }

  merge(ours: string, theirs: string): Promise<Merge> {
    const args = ["merge-tree", "--write-tree", "-z", ours, theirs];
    return this.once(args, async () => parseMerge(await this.git(args, { maxCode: 1 }), [ours, theirs]));
  }

  /** The contents of files, by their ids. Those that are too large, alone or with the ones before, are left out. */
  async contents(ids: readonly string[]): Promise<Map<string, string>> {
    const contents = new Map<string, string>();
    if (ids.length === 0) return contents;
    const listing = await this.git(["cat-file", "--batch-check"], { input: `${[...new Set(ids)].join("\n")}\n` });
    let room = MAX_BYTES_AT_ONCE;
    const chosen = fields(listing, "\n").flatMap((row) => {
      const [id, type, size] = row.split(" ");
      if (type === "missing") throw new GitFailure(`object ${id} is missing`);
      if (Number(size) > Math.min(MAX_FILE_BYTES, room)) return [];
      room -= Number(size);
      return [{ id: id!, size: Number(size) }];
    });
    const output = await this.git(["cat-file", "--batch"], { input: chosen.map(({ id }) => `${id}\n`).join("") });
    let at = 0;
    for (const { id, size } of chosen) {
      at = output.indexOf("\n", at) + 1;
      contents.set(id, output.slice(at, at + size));
      at += size + 1;
    }
    return contents;
  }

  /** A commit whose tree is `tree` with some paths replaced. Unlike an index, this costs nothing for the other paths. */
  async edit(tree: string, replacements: ReadonlyMap<string, Replacement>): Promise<string> {
    const removals: string[] = [], additions: string[] = [];
    for (const [path, entry] of replacements) {
      if (!entry) removals.push(`D ${quote(path)}\n`);
      else if ("id" in entry) additions.push(`M ${entry.mode} ${entry.id} ${quote(path)}\n`);
      else additions.push(`M ${entry.mode} inline ${quote(path)}\ndata ${entry.content.length}\n${entry.content}\n`);
    }
    const { name, email, date } = COMMITTER;
    const input = `commit refs/edit\nmark :1\ncommitter ${name} <${email}> ${date}\ndata 0\nM 040000 ${tree} ""\n` +
      `${removals.join("")}${additions.join("")}\nget-mark :1\nreset refs/edit\n\n`;
    return (await this.git(["-c", "core.ignoreCase=false", "fast-import", "--quiet"], { input })).trim();
  }
}
