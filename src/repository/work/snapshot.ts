// Turns what is on a worktree's disk into a commit, and changes no branch, index or file.
import { exists, namesIn, readText, removeFile, statOf } from "../../platform/files.ts";
import { unlessMissing } from "../../util/errors.ts";
import { firstOf } from "../../util/lists.ts";
import { fields, Git, joinFields, rawFields } from "./_git.ts";
import { tipOf } from "./checkouts.ts";
import { type OwnWorktree, saveRecord } from "./record.ts";

/** A worktree at one moment. */
export interface Snapshot {
  /** It holds all that is on the disk, less what is ignored. With nothing to commit, this is `head`. */
  commit: string;
  /** The commit that was checked out. There is none if the folder has been removed. */
  head?: string;
  /** The folders that hold a repository of their own, whose files no commit takes. */
  uncommittable: string[];
  /** Why it is not fit to be committed, such as "an unfinished rebase". */
  obstacle?: string;
}

/** A row of `ls-files --stage -v`. */
interface IndexEntry {
  tag: string;
  mode: string;
  path: string;
}

/** Takes a snapshot. `message` is that of the commit, if one has to be made. */
export async function takeSnapshot(worktree: OwnWorktree, message: string): Promise<Snapshot> {
  const { path, gitFolder, commonFolder, branch, startCommit } = worktree;
  const lastKnown = async (): Promise<string> => await tipOf(commonFolder, branch) ?? startCommit;
  if (!exists(path)) return { commit: await lastKnown(), uncommittable: [] };
  if (!exists(`${gitFolder}/HEAD`)) {
    return { commit: await lastKnown(), uncommittable: [], obstacle: "files that git no longer takes for a worktree" };
  }
  const index = `${gitFolder}/c2c-index-${crypto.randomUUID()}`, written = statOf(`${gitFolder}/index`)?.mtime;
  const git = Git.ofWorktree(worktree).with({ GIT_INDEX_FILE: index });
  try {
    const head = await git.commitAt("HEAD") ?? await lastKnown();
    if (written) {
      Deno.copyFileSync(`${gitFolder}/index`, index);
      // By the index's time git tells which files may have changed in the second that it was written.
      Deno.utimeSync(index, written, written);
    }
    const entries = fields(await git.bytes(["ls-files", "-z", "--stage", "-v"])).map(parseEntry);
    const unmerged = [...new Set(entries.filter(({ tag }) => tag === "M").map((entry) => entry.path))];
    const staged = unmerged.length === 0 ? await git.text(["write-tree"]) : undefined;
    const nested = await readDisk(git, entries);
    if (worktree.disregarded?.length) await leaveOut(git, { head, rows: new Set(worktree.disregarded) });
    const tree = await git.text(["write-tree"]);
    const merging = readText(`${gitFolder}/MERGE_HEAD`)?.match(/^[0-9a-f]{40,}$/gm) ?? [];
    let commit = head, parents = [head, ...merging];
    // What is staged and has since been changed on the disk would otherwise be in no commit.
    const trees = [...new Set([await git.treeOf(head), staged ?? tree])].slice(1).filter((each) => each !== tree);
    if (trees.length > 0 || merging.length > 0 || tree !== await git.treeOf(head)) trees.push(tree);
    for (const each of trees) parents = [commit = await git.commit(each, { parents, message })];
    const submodules = entries.filter((entry) =>
      entry.mode === "160000" && namesIn(`${path}/${entry.path}`).length > 0
    );
    const uncommittable = [...nested, ...submodules.map((entry) => entry.path)];
    return { commit, head, uncommittable, obstacle: obstacleIn(worktree, unmerged) };
  } finally {
    removeFile(index);
  }
}

/** Has later snapshots leave out what is uncommitted in a worktree now, for as long as it stays as it is. */
export async function disregardChanges(worktree: OwnWorktree): Promise<void> {
  const { head, commit } = await takeSnapshot({ ...worktree, disregarded: [] }, "Setup");
  const diff = await Git.ofWorktree(worktree).bytes(["diff-tree", "-r", "-z", head!, commit]);
  saveRecord(Object.assign(worktree, { disregarded: rawRows(diff) }));
}

/** Takes back those of an index's changes that are among `rows`. */
async function leaveOut(git: Git, { head, rows }: { head: string; rows: Set<string> }): Promise<void> {
  const present = rawRows(await git.bytes(["diff-index", "--cached", "-z", head])).filter((row) => rows.has(row));
  const input = present.map((row) => row.replace(/^:(\d+) \d+ (\w+) \w+ \w+\t([^]*)/, "$1 $2\t$3\0")).join("");
  await git.text(["update-index", "-z", "--index-info"], { input });
}

/** Each row is `:MODE MODE ID ID STATUS`, a tab and the path. */
function rawRows(output: Uint8Array): string[] {
  const parts = fields(output);
  return parts.flatMap((part, at) => at % 2 === 0 ? `${part}\t${parts[at + 1]}` : []);
}

/** Brings an index up to date with the disk, and gives the untracked folders that are repositories. */
async function readDisk(git: Git, entries: readonly IndexEntry[]): Promise<string[]> {
  // These flags tell git not to look at a file. A sparse checkout uses the second for those that it leaves out.
  const hidden = {
    "--no-assume-unchanged": entries.filter(({ tag }) => tag === tag.toLowerCase()),
    "--no-skip-worktree": entries.filter(({ tag, path }) =>
      /s/i.test(tag) && unlessMissing(() => Deno.lstatSync(`${git.folder}/${path}`))
    ),
  };
  for (const [option, flagged] of Object.entries(hidden).filter(([, flagged]) => flagged.length > 0)) {
    await git.text(["update-index", option, "-z", "--stdin"], {
      input: flagged.map(({ path }) => `${path}\0`).join(""),
    });
  }
  // `git add -A` would run git inside each submodule, under a config that an agent may have written.
  const changed = rawFields(await git.bytes(["diff-files", "-z", "--name-only", "--ignore-submodules=dirty"]));
  const untracked = rawFields(await git.bytes(["ls-files", "-z", "--others", "--exclude-standard"]));
  const isRepository = (name: Uint8Array): boolean => name.at(-1) === "/".charCodeAt(0);
  const input = joinFields([...changed, ...untracked.filter((name) => !isRepository(name))]);
  await git.text(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input });
  return fields(joinFields(untracked.filter(isRepository)));
}

function obstacleIn({ path, gitFolder }: OwnWorktree, unmerged: readonly string[]): string | undefined {
  if (["rebase-merge", "rebase-apply"].some((name) => exists(`${gitFolder}/${name}`))) return "an unfinished rebase";
  // An agent whose sandbox keeps it from `git add` resolves a conflict by editing alone.
  const unresolved = unmerged.filter((file) =>
    statOf(`${path}/${file}`)?.isFile && /^<{7} /m.test(readText(`${path}/${file}`)!)
  );
  return unresolved.length > 0 ? `unresolved conflicts in ${firstOf(unresolved)}` : undefined;
}

function parseEntry(row: string): IndexEntry {
  const [, tag, mode, path] = /^(\S) (\d+) [^\t]*\t([^]*)/.exec(row)!;
  return { tag: tag!, mode: mode!, path: path! };
}
