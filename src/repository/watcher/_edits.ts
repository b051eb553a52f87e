// Who has edited which file. Git cannot tell, so an edit is put down to the agent whose tools were the next to finish.
import type { Worker } from "../../coordination/workers.ts";
import { statOf } from "../../platform/files.ts";
import { now } from "../../store/store.ts";

/** A change of one file. */
export interface Edit {
  worktree: string;
  path: string;
  at: number;
  /** Missing for as long as that is not known. */
  editorId?: number;
}

/** Two agents that have edited one file of one worktree within minutes. */
export interface Clash {
  path: string;
  peerIds: [number, number];
  at: number;
}

/** An agent's word that its tools have run. */
export interface ToolRing {
  worker: Worker;
  /** When it first rang. It may have rung again until `takenAt`. */
  at: number;
  takenAt: number;
}

const SECONDS_TO_CLASH = 5 * 60;
const SECONDS_TO_KEEP = 3600;
// A checkout or a formatter can change every file at once.
const MOST_EDITS = 5000;
// The times of files come from a clock that lags by some milliseconds.
const FILE_CLOCK_LAG_SECONDS = 0.02;

/** The recent edits in a repository's worktrees. */
export class EditLog {
  readonly #latest = new Map<string, Edit>();
  readonly #latestKnown = new Map<string, Edit>();
  readonly #clashes = new Map<string, Clash>();

  /** The last edit of each file, and the last one whose editor is known, oldest first. */
  get edits(): Edit[] {
    return [...new Set([...this.#latestKnown.values(), ...this.#latest.values()])].sort((a, b) => a.at - b.at);
  }

  get clashes(): Clash[] {
    return [...this.#clashes.values()];
  }

  /** Notes that some files of a worktree have changed, in a check that began at `checkedAt`. */
  add(worktree: string, paths: readonly string[], checkedAt: number): void {
    for (const path of paths.slice(0, MOST_EDITS)) {
      const at = changeTimeOf(`${worktree}/${path}`) ?? checkedAt;
      renew(this.#latest, keyOf({ worktree, path }), { worktree, path, at });
    }
  }

  /** Puts the edits that have no editor yet down to those who have rung, and forgets what is old. */
  attribute(rings: readonly ToolRing[]): void {
    for (const [key, edit] of this.#latest) {
      if (edit.editorId !== undefined) continue;
      const editorId = editorOf(edit, rings), earlier = this.#latestKnown.get(key);
      if (editorId === undefined) continue;
      renew(this.#latestKnown, key, Object.assign(edit, { editorId }));
      if (!earlier || earlier.editorId === editorId || edit.at - earlier.at > SECONDS_TO_CLASH) continue;
      const peerIds = [earlier.editorId!, editorId].sort() as [number, number];
      renew(this.#clashes, `${peerIds} ${key}`, { path: edit.path, peerIds, at: edit.at });
    }
    for (const entries of [this.#latest, this.#latestKnown, this.#clashes]) {
      for (const [key, { at }] of entries) {
        if (entries.size > MOST_EDITS || now() - at > SECONDS_TO_KEEP) entries.delete(key);
      }
    }
  }
}

// A file that was moved or unpacked keeps an older `mtime`, while Deno gives `ctime` only in whole seconds.
function changeTimeOf(path: string): number | undefined {
  const file = statOf(path);
  return file && Math.max(file.mtime?.getTime() ?? 0, file.ctime?.getTime() ?? 0) / 1000;
}

function editorOf({ worktree, at }: Edit, rings: readonly ToolRing[]): number | undefined {
  const candidates = rings.filter(({ worker, takenAt }) =>
    worker.worktree === worktree && takenAt >= at && (worker.peer.turn.startedAt ?? 0) <= at + FILE_CLOCK_LAG_SECONDS
  );
  const next = candidates.filter((ring) => ring.at >= at).sort((a, b) => a.at - b.at)[0];
  return (candidates.length === 1 ? candidates[0] : next)?.worker.peer.id;
}

// A map lists its entries in the order in which they were added, so the oldest comes first.
function renew<Value>(entries: Map<string, Value>, key: string, value: Value): void {
  entries.delete(key);
  entries.set(key, value);
}

function keyOf({ worktree, path }: Pick<Edit, "worktree" | "path">): string {
  return `${worktree}\0${path}`;
}
