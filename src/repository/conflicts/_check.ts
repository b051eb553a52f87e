import { exists } from "../../platform/files.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { sha256Hex } from "../../util/hash.ts";
import { type Base, readBase } from "./_base.ts";
import { decode } from "./_bytes.ts";
import { type Changes, parseChanges } from "./_changes.ts";
import { describe } from "./_describe.ts";
import type { Git, GitRunner } from "./_git.ts";
import type { Memo } from "./_memo.ts";
import { Objects } from "./_objects.ts";
import { standingOf, type Work } from "./_on_base.ts";
import { conflictBetween, laterOf } from "./_pair.ts";
import { borrowObjects } from "./_scratch_repository.ts";
import type { Worktree } from "./_worktree.ts";
import type { Conflict, Findings, WorktreeFindings } from "./findings.ts";
import { MAX_SKIPPED_NAMES } from "./limits.ts";

/** What the checks of one finder share. */
export interface Shared {
  folder: string;
  runner: GitRunner;
  memo: Memo;
  /** The base of each clone, by its common git folder. */
  bases: Map<string, Base>;
}

/** A worktree that has been read, and compared with its base. */
interface Side {
  worktree: Worktree;
  work: Work;
  base: Base;
  skipped: string[];
  changed: Changes;
  incoming: Changes;
  conflict?: Conflict;
}

/** One attempt at a check. Whatever goes wrong with a worktree becomes its problem. */
export class Check {
  /** The problems that a second attempt may not have, such as objects that `git gc` has just removed. */
  readonly failures = new Map<Worktree, string>();
  readonly #problems = new Map<Worktree, string>();
  readonly #bases = new Map<string, Promise<Base>>();
  readonly #sides = new Map<Worktree, Side>();
  #conflicts: Conflict[] = [];

  constructor(readonly shared: Shared, readonly worktrees: readonly Worktree[]) {}

  /** Compares every worktree with its base, and the `paired` ones with each other. */
  async run(paired: ReadonlySet<string>): Promise<void> {
    const { folder, memo } = this.shared;
    await Promise.all(
      this.worktrees.map((worktree) =>
        this.#guard([worktree], async () => (await worktree.locate()).hasNewRules && memo.clear())
      ),
    );
    const located = this.worktrees.filter((worktree) => !this.#problems.has(worktree));
    borrowObjects(folder, located.map(({ checkout }) => checkout!));
    await Promise.all(located.map((worktree) => this.#guard([worktree], () => this.#read(worktree))));
    const sides = located.flatMap((worktree) => this.#sides.get(worktree) ?? []);
    const toPair = sides.filter(({ worktree }) => paired.has(worktree.root));
    const between = await Promise.all(
      toPair.flatMap((ours, index) => toPair.slice(index + 1).map((theirs) => this.#compare(ours, theirs))),
    );
    this.#conflicts = [...sides.map(({ conflict }) => conflict), ...between].filter((each) => each !== undefined);
    for (const clone of this.shared.bases.keys()) if (!this.#bases.has(clone)) this.shared.bases.delete(clone);
  }

  /** What was found. The worktrees then count as having been looked at. */
  conclude(): Findings {
    const worktrees = this.worktrees.map((worktree): WorktreeFindings => {
      const side = this.#sides.get(worktree), problem = this.#problems.get(worktree);
      return {
        path: worktree.root,
        branch: worktree.checkout?.branch,
        changed: [...side?.changed.files.keys() ?? []].map(decode),
        incoming: [...side?.incoming.files.keys() ?? []].map(decode),
        edited: side ? worktree.noteEdits(side.work.tree, side.changed).map(decode) : [],
        skipped: side?.skipped.slice(0, MAX_SKIPPED_NAMES).map(decode) ?? [],
        ...problem && { problem },
      };
    });
    const baseFiles = [...new Set(this.shared.bases.values().flatMap(({ sources }) => sources))];
    return { worktrees, conflicts: this.#conflicts, baseFiles };
  }

  async #read(worktree: Worktree): Promise<void> {
    const base = await this.#baseOf(worktree);
    if (base.problem) throw new UserError(base.problem);
    const { tree, skipped } = await worktree.snapshot();
    const work = { tree, parents: worktree.checkout!.parents }, objects = this.#objectsOf(worktree);
    const { name, tip } = base.branch ?? {};
    const standing = tip ? await standingOf(objects, work, tip) : undefined;
    if (tip && !standing && worktree.scratch!.shallow) {
      const problem = `This shallow clone has no commit that it shares with ${name}: run \`git fetch --unshallow\``;
      this.#problems.set(worktree, problem);
    }
    const changed = standing?.changed ?? await objects.changes(work.parents[0]!, tree);
    const merge = standing?.conflicted;
    const files = merge && await objects.once(["describe", ...merge.commits], () => describe(objects, merge));
    const conflict: Conflict | undefined = files &&
      { ours: worktree.root, theirs: { type: "base", branch: name! }, ...files };
    const incoming = standing?.incoming ?? parseChanges("");
    this.#sides.set(worktree, { worktree, work, base, skipped, changed, incoming, conflict });
  }

  #baseOf({ checkout }: Worktree): Promise<Base> {
    const { runner, bases } = this.shared, { commonFolder } = checkout!;
    const read = async (): Promise<Base> => {
      const base = await readBase(checkout!, { git: runner.inRepository("/"), last: bases.get(commonFolder) });
      bases.set(commonFolder, base);
      return base;
    };
    if (!this.#bases.has(commonFolder)) this.#bases.set(commonFolder, read());
    return this.#bases.get(commonFolder)!;
  }

  #compare(ours: Side, theirs: Side): Promise<Conflict | undefined> {
    const both = [ours.worktree, theirs.worktree], partial = both.filter(({ checkout }) => checkout!.isPartial);
    return this.#guard(partial.length > 0 ? partial : both, async () => {
      if (ours.worktree.checkout!.hashFormat !== theirs.worktree.checkout!.hashFormat) return undefined;
      const objects = this.#objectsOf(ours.worktree, theirs.worktree);
      // What one clone has committed to its own base branch is still news to another.
      const base = ours.base === theirs.base
        ? ours.base.branch?.tip
        : await laterOf(objects, ours.base.published, theirs.base.published);
      const files = await conflictBetween(objects, [ours.work, theirs.work], base);
      if (files.files.length === 0) return undefined;
      return { ours: ours.worktree.root, theirs: { type: "worktree", path: theirs.worktree.root }, ...files };
    });
  }

  /** Git in the first worktree, whose attributes then apply, with history cut off wherever either's clone cuts it. */
  #objectsOf(ours: Worktree, theirs: Worktree = ours): Objects {
    const { memo } = this.shared, { git, folder, shallow: own } = ours.scratch!, other = theirs.scratch!.shallow;
    const shallow = own === other ? own : own + other, view = shallow && sha256Hex(shallow);
    if (shallow === own) return new Objects(git, { memo, folder, view });
    const env = { GIT_SHALLOW_FILE: `${folder}/shallow-${view}` };
    if (!exists(env.GIT_SHALLOW_FILE)) Deno.writeTextFileSync(env.GIT_SHALLOW_FILE, shallow);
    const cutOff: Git = (args, options) => git(args, { ...options, env });
    return new Objects(cutOff, { memo, folder, view });
  }

  async #guard<Result>(blamed: readonly Worktree[], action: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await action();
    } catch (error) {
      for (const worktree of blamed) {
        const remedy = worktree.checkout?.isPartial
          ? "This partial clone may lack a file, which c2c never fetches: merging the base branch there will"
          : "Run `git status` there to find the cause";
        const problem = error instanceof UserError ? error.message : `Git failed (${messageOf(error)}). ${remedy}`;
        this.#problems.set(worktree, problem);
        if (!(error instanceof UserError)) this.failures.set(worktree, problem);
      }
      return undefined;
    }
  }
}
