// Records what a worktree has that its base branch lacks, and later tells whether that has been merged.
import { exists } from "../../platform/files.ts";
import type { RecordedWork } from "../../store/todos.ts";
import { UserError } from "../../util/errors.ts";
import { readBase } from "./_base.ts";
import { decode, fields, fromBytes, toBytes } from "./_bytes.ts";
import type { Changes } from "./_changes.ts";
import { entryAt, removeFolder } from "./_files.ts";
import { GitRunner } from "./_git.ts";
import { hasLinesOf } from "./_line_counts.ts";
import { Memo } from "./_memo.ts";
import { Objects } from "./_objects.ts";
import { standingOf } from "./_on_base.ts";
import { borrowObjects } from "./_scratch_repository.ts";
import { Worktree } from "./_worktree.ts";
import { gitProblem } from "./git_version.ts";

/** How some work stands to its base branch. */
export interface Landing {
  base: { name: string; tip: string };
  /** The files whose changes the base lacks. The work has landed once there are none. */
  missing: string[];
}

interface Place {
  worktree: Worktree;
  objects: Objects;
  base: { name: string; tip: string };
}

const COMMITS_TRIED = 20;
const FILE_TIME_PRECISION_MS = 2000;

/** One look at some worktrees. It writes only to its scratch folder, which it owns and empties. */
export class LandingFinder implements Disposable {
  /** The files that change when one of the base branches moves. */
  readonly baseFiles = new Set<string>();
  readonly #runner = new GitRunner();
  readonly #memo = new Memo();
  readonly #places = new Map<string, Promise<Place>>();

  constructor(readonly folder: string) {
    removeFolder(folder);
    Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  /**
   * What is on the disk in a worktree and not in its base, if anything is. New files that have lain there uncommitted
   * since before `startedAt`, as a client's settings do, are no part of it.
   */
  async record(root: string, startedAt: number): Promise<RecordedWork | undefined> {
    const { worktree, objects, base } = await this.#enter(root), { parents, mainFolder } = worktree.checkout!;
    const { tree: onDisk } = await worktree.snapshot(), { files } = await objects.changes(parents[0]!, onDisk);
    const isOld = (path: string): boolean =>
      (entryAt(`${root}/${decode(path)}`)?.ctime?.getTime() ?? Infinity) < startedAt * 1000 - FILE_TIME_PRECISION_MS;
    const strays = [...files].filter(([path, { before }]) => !before && isOld(path)).map(([path]) => path);
    const tree = strays.length === 0
      ? onDisk
      : await objects.edit(onDisk, new Map(strays.map((path) => [path, undefined])));
    const standing = await standingOf(objects, { tree, parents }, base.tip);
    if (!standing) throw new UserError(`Its worktree shares no commit with ${base.name}`);
    if (!standing.conflicted && standing.unmergedWork.files.size === 0) return undefined;
    // With the base merged in, earlier work that was squashed into it is no part of the record.
    const parent = standing.conflicted ? (await objects.mergeBases(base.tip, parents))[0]! : base.tip;
    const commit = await objects.commit(standing.conflicted ? tree : await standing.onBase(), [parent]);
    const pack = await objects.git(["pack-objects", "--revs", "--stdout", "-q"], { input: `${commit}\n^${parent}\n` });
    return { clone: mainFolder, commit, parent, pack: toBytes(pack) };
  }

  /**
   * Whether the base has recorded work, by whatever means it came there. It gives `undefined` if the base has not moved
   * since it was found to lack that. The worktree `root` may have gone.
   */
  async check(root: string, { clone, commit, parent, pack, lackedBy }: RecordedWork): Promise<Landing | undefined> {
    // The record comes from the store, which a sandboxed agent can write.
    if (![commit, parent].every((id) => /^[0-9a-f]{40,64}$/.test(id))) throw new UserError("Its record is damaged");
    const { objects, base } = await this.#enter(exists(`${root}/.git`) ? root : clone);
    if (base.tip === lackedBy) return undefined;
    await objects.git(["unpack-objects", "-q"], { input: fromBytes(pack) });
    const work = { commit, parent, changed: await objects.changes(parent, commit) };
    const missing = await missingFrom(objects, work, base.tip);
    const landing = { base, missing: missing.map(decode) };
    const incoming = await objects.changes(parent, base.tip);
    if (missing.length === 0 || !work.changed.files.keys().some((path) => incoming.files.has(path))) return landing;
    // The base may have had it all and changed it since, or have taken it in a merge whose conflicts were resolved.
    for (const earlier of await commitsTouching(objects, new Set(missing), [base.tip, `^${parent}`])) {
      if ((await missingFrom(objects, work, earlier)).length === 0) return { ...landing, missing: [] };
    }
    return landing;
  }

  [Symbol.dispose](): void {
    removeFolder(this.folder);
  }

  async #enter(root: string): Promise<Place> {
    if (!this.#places.has(root)) this.#places.set(root, this.#locate(root));
    const place = await this.#places.get(root)!;
    borrowObjects(this.folder, [place.worktree.checkout!]);
    return place;
  }

  async #locate(root: string): Promise<Place> {
    if (gitProblem()) throw new UserError("Following a merge takes git 2.38 or later");
    const worktree = new Worktree(root, { folder: `${this.folder}/${this.#places.size}`, runner: this.#runner });
    await worktree.locate();
    const { branch, problem, sources } = await readBase(worktree.checkout!, { git: this.#runner.inRepository("/") });
    for (const file of sources) this.baseFiles.add(file);
    if (!branch) throw new UserError(problem ?? "The main worktree is on no branch: check the base branch out there");
    const { git, folder } = worktree.scratch!;
    return { worktree, objects: new Objects(git, { memo: this.#memo, folder, view: root }), base: branch };
  }
}

/** The paths at which merging some work into a commit would still change it. */
async function missingFrom(
  objects: Objects,
  { commit, parent, changed }: { commit: string; parent: string; changed: Changes },
  target: string,
): Promise<string[]> {
  // Giving both the same parent makes that the merge's base, wherever the target has forked.
  const { tree, unmerged } = await objects.merge(commit, await objects.commit(target, [parent]));
  const [left, theirs] = await Promise.all([objects.changes(target, tree), objects.changes(parent, target)]);
  const conflicted = new Set(unmerged.flatMap(({ involved }) => involved));
  const missing = new Set(left.files.keys()).union(conflicted);
  // Lines that were written next to the work since make a conflict, though all of the work is there.
  for (const path of conflicted) {
    const { before, after } = changed.files.get(path) ?? {}, now = theirs.files.get(path)?.after;
    if (!after || !now) continue;
    const texts = await objects.contents([before ?? [], after, now].flat().map(({ id }) => id));
    const [old, own, text] = [before ? texts.get(before.id) : "", texts.get(after.id), texts.get(now.id)];
    if (old === undefined || own === undefined || text === undefined) continue;
    if (hasLinesOf(text, { before: old, after: own })) missing.delete(path);
  }
  return [...missing];
}

/** The oldest commits in a range, merged branches included, that change one of some paths. */
async function commitsTouching(objects: Objects, paths: ReadonlySet<string>, range: string[]): Promise<string[]> {
  const options = ["-z", "--raw", "--no-renames", "--format=%H", "--reverse", "--max-count=500"];
  const parts = fields(await objects.git(["log", ...options, ...range, "--"])), found = new Set<string>();
  for (let at = 0, commit = ""; at < parts.length; at++) {
    if (!/^\n?:/.test(parts[at]!)) commit = parts[at]!;
    else if (paths.has(parts[++at]!)) found.add(commit);
  }
  return [...found].slice(0, COMMITS_TRIED);
}
