import { UserError } from "../../util/errors.ts";
import type { Changes } from "./_changes.ts";
import { type Checkout, readCheckout } from "./_checkout.ts";
import { GitFailure, type GitRunner } from "./_git.ts";
import { prepareScratch, type ScratchRepository } from "./_scratch_repository.ts";
import { type Snapshot, Snapshots } from "./_snapshot.ts";

/** What a finder keeps about one worktree from one check to the next. */
export class Worktree {
  /** Whether its files may have changed since they were last read. */
  mayDiffer = true;
  checkout?: Checkout;
  scratch?: ScratchRepository;
  #snapshots?: Snapshots;
  #lastSeen?: { tree: string; changed: Changes };

  constructor(readonly root: string, readonly place: { folder: string; runner: GitRunner }) {}

  /** How many bytes have been read from it since this was last asked. */
  takeBytesRead(): number {
    const bytes = this.#snapshots?.bytesRead ?? 0;
    if (this.#snapshots) this.#snapshots.bytesRead = 0;
    return bytes;
  }

  /** Looks at its HEAD and its settings. It says whether those have changed in a way that outdates earlier merges. */
  async locate(): Promise<{ hasNewRules: boolean }> {
    const { root, place, checkout: last, scratch: before } = this;
    this.checkout = undefined;
    const checkout = this.checkout = await readCheckout(root, { git: place.runner.inRepository(root), last });
    if (checkout.parents.length === 0) throw new UserError("It has no commit yet: make one to have it checked");
    if (checkout !== last) this.mayDiffer = true;
    const scratch = this.scratch = prepareScratch({ root, checkout, ...place }, before);
    if (scratch !== before) this.#snapshots = new Snapshots(root, { scratch, checkout });
    return { hasNewRules: before !== undefined && scratch !== before };
  }

  /** What is on its disk. Call {@link locate} first. */
  async snapshot(): Promise<Snapshot> {
    const outcome = await this.#snapshots!.take({ mayDiffer: this.mayDiffer });
    this.mayDiffer = false;
    if (outcome instanceof GitFailure) throw outcome;
    return outcome;
  }

  /** Notes how it was found, and gives those of its changed files that are not as they were last time. */
  noteEdits(tree: string, changed: Changes): string[] {
    const last = this.#lastSeen;
    this.#lastSeen = { tree, changed };
    if (!last || last.tree === tree) return [];
    return [...changed.files].filter(([path, { after }]) => {
      const known = last.changed.files.get(path);
      return !known || known.after?.id !== after?.id;
    }).map(([path]) => path);
  }

  /** Makes the next look start from nothing. */
  forget(): void {
    this.checkout = this.scratch = this.#snapshots = undefined;
  }
}
