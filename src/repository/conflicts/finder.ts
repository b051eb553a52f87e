import { exists } from "../../platform/files.ts";
import { UserError } from "../../util/errors.ts";
import { Check, type Shared } from "./_check.ts";
import { removeFolder } from "./_files.ts";
import { GitFailure, GitRunner } from "./_git.ts";
import { Memo } from "./_memo.ts";
import { Worktree } from "./_worktree.ts";
import type { CheckRequest, Findings } from "./findings.ts";
import { gitProblem } from "./git_version.ts";
import { MAX_SCRATCH_GROWTH } from "./limits.ts";

export { gitProblem };

/** Settings of a finder that have defaults. */
export interface FinderOptions {
  /** By how many bytes the scratch objects may grow before they are thrown away. */
  maxGrowth?: number;
  /** The environment from which git finds the user's settings. By default, this process's. */
  env?: Record<string, string>;
}

// The scratch objects are measured whenever an eighth of their allowance may have been used.
const MEASUREMENTS = 8;
const BYTES_PER_CHECK = 1024 * 1024;

/**
 * Finds merge conflicts between what is on the disk in some worktrees, and with their base branches. It writes only to
 * its scratch folder, which it owns and empties. Run one check at a time.
 */
export class ConflictFinder implements Disposable {
  readonly #shared: Shared;
  readonly #maxGrowth: number;
  readonly #worktrees = new Map<string, Worktree>();
  #foldersMade = 0;
  #isStarted = false;
  #knownFailures = new Map<Worktree, string>();
  #sizeAtStart?: number;
  #unmeasured = 0;

  constructor(scratchFolder: string, { maxGrowth = MAX_SCRATCH_GROWTH, env }: FinderOptions = {}) {
    this.#shared = { folder: scratchFolder, runner: new GitRunner(env), memo: new Memo(), bases: new Map() };
    this.#maxGrowth = maxGrowth;
  }

  /** It rejects only if the request's signal ends it, git is missing or too old, or the scratch folder is unusable. */
  async check(request: CheckRequest): Promise<Findings> {
    const { runner, memo, folder } = this.#shared;
    runner.signal = request.signal;
    const worktrees = this.#select(request), paired = new Set(request.worktrees);
    if (!this.#isStarted || !exists(folder) || await this.#isOvergrown()) this.#startAfresh();
    const attempt = async (): Promise<Check> => {
      const check = new Check(this.#shared, worktrees);
      await check.run(paired).finally(() => runner.settle());
      request.signal?.throwIfAborted();
      return check;
    };
    let check = await attempt();
    if ([...check.failures].some(([worktree, problem]) => this.#knownFailures.get(worktree) !== problem)) {
      memo.clear();
      for (const worktree of check.failures.keys()) worktree.forget();
      check = await attempt();
    }
    this.#knownFailures = check.failures;
    if (memo.endRound()) this.#unmeasured += BYTES_PER_CHECK;
    for (const worktree of worktrees) this.#unmeasured += worktree.takeBytesRead();
    return check.conclude();
  }

  [Symbol.dispose](): void {
    removeFolder(this.#shared.folder);
  }

  #select({ worktrees, unpaired = [], changed }: CheckRequest): Worktree[] {
    const { folder, runner } = this.#shared, roots = new Set([...worktrees, ...unpaired]);
    for (const [root, { place }] of this.#worktrees) {
      if (roots.has(root)) continue;
      removeFolder(place.folder);
      this.#worktrees.delete(root);
    }
    return [...roots].map((root) => {
      const worktree = this.#worktrees.get(root) ??
        new Worktree(root, { folder: `${folder}/${this.#foldersMade++}`, runner });
      this.#worktrees.set(root, worktree);
      worktree.mayDiffer ||= changed?.has(root) ?? true;
      return worktree;
    });
  }

  #startAfresh(): void {
    const problem = gitProblem();
    if (problem) throw new UserError(problem);
    removeFolder(this.#shared.folder);
    Deno.mkdirSync(this.#shared.folder, { recursive: true, mode: 0o700 });
    this.#shared.memo.clear();
    for (const worktree of this.#worktrees.values()) worktree.forget();
    this.#isStarted = true;
    this.#sizeAtStart = undefined;
  }

  /** Only growth counts, or worktrees whose changes alone fill the allowance would be read anew at every check. */
  async #isOvergrown(): Promise<boolean> {
    if (this.#unmeasured < this.#maxGrowth / MEASUREMENTS) return false;
    this.#unmeasured = 0;
    const formats = new Map(
      this.#worktrees.values().flatMap(({ checkout, scratch }) =>
        checkout && scratch ? [[checkout.hashFormat, scratch.git] as const] : []
      ),
    );
    let size = 0;
    for (const git of formats.values()) {
      const counts = await git(["-C", "/", "count-objects", "-v"]).catch((error) => {
        if (error instanceof GitFailure) return "";
        throw error;
      });
      for (const [, kilobytes] of counts.matchAll(/^size[\w-]*: (\d+)$/gm)) size += Number(kilobytes) * 1024;
    }
    return size - (this.#sizeAtStart ??= size) > this.#maxGrowth;
  }
}
