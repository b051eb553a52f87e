import { git } from "../platform/git.ts";
import { sha256Hex } from "../util/hash.ts";
import { basename, dirname } from "../util/paths.ts";
import { projectOf } from "./project.ts";

/** The fingerprint shared by all folders that are outside any repository. */
export const NO_REPOSITORY = "default";

/** The repository around a folder. */
export interface Repository {
  /** What upstream knows it by: equal for all worktrees of one clone, and all clones whose origin is spelt alike. */
  fingerprint: string;
  /** The main worktree. */
  path?: string;
  /** The worktree that holds the folder; outside a repository, the folder itself. */
  worktree: string;
  /** The commit that is checked out there. */
  head?: string;
}

/**
 * Asks git which repository holds a folder. Hot paths avoid this call: a registered session's broker is in the store.
 */
export function repositoryAt(folder: string): Repository {
  const query = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--revs-only", "HEAD"];
  const [worktree, gitFolder, head] = git(folder, query)?.split("\n") ?? [];
  if (!worktree || !gitFolder) return { fingerprint: NO_REPOSITORY, worktree: folder };
  const path = basename(gitFolder) === ".git" ? dirname(gitFolder) : gitFolder;
  const origin = git(folder, ["config", "--get", "remote.origin.url"]);
  return { fingerprint: fingerprintFor(origin || path), path, worktree, head };
}

/** The project that a repository's origin names, once git has applied its `insteadOf` rules. */
export function projectAt(path: string): string | undefined {
  const origin = git(path, ["remote", "get-url", "origin"]);
  return origin ? projectOf(origin, path) : undefined;
}

/** Whether a repository has a commit. */
export function hasCommit(path: string, commit: string): boolean {
  // In a partial clone, asking for one missing object would fetch it.
  return git(path, ["rev-list", "--missing=allow-any", "--max-count=1", commit, "--"]) === commit;
}

/** The fingerprint of an origin's URL, or of the path of a repository that has none. */
export function fingerprintFor(originOrPath: string): string {
  return sha256Hex(originOrPath).slice(0, 12);
}
