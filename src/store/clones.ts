import type { Store } from "./store.ts";

/** A git repository on this machine, as it was when c2c last looked. */
export interface Clone {
  /** Its main worktree. */
  path: string;
  brokerId: number;
  /** That of its origin's URL or, with no origin, of its path. */
  fingerprint: string;
  /** What its origin names, however that is spelt. */
  project: string | null;
  /** A commit that it had, which tells it from a later repository at the same path. */
  head: string | null;
  seenAt: number;
}

/** The clone that was last seen at a path. */
export function cloneAt(store: Store, path: string): Clone | undefined {
  return store.get<Clone>("SELECT * FROM clones WHERE path = ?", path);
}

/** The clones whose agents are in a broker. */
export function clonesIn(store: Store, brokerId: number): Clone[] {
  return store.all<Clone>("SELECT * FROM clones WHERE brokerId = ?", brokerId);
}

/** The clones whose origin named a project. */
export function clonesOf(store: Store, project: string): Clone[] {
  return store.all<Clone>("SELECT * FROM clones WHERE project = ?", project);
}

/** Records a clone, in place of whatever was at its path. */
export function saveClone(store: Store, clone: Clone): void {
  store.insert("clones", { ...clone }, { replace: true });
}
