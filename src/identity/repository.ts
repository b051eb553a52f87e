import { ANY_OWNER, git, runGit } from "../platform/git.ts";
import { sha256Hex } from "../util/hash.ts";
import { basename, dirname } from "../util/paths.ts";
import { projectOf } from "./project.ts";
import { sshHostName } from "./ssh_config.ts";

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
  const query = ["rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-toplevel", "--revs-only", "HEAD"];
  // Where there is no work tree, as in a bare repository, git fails after the first two answers.
  const [ownFolder, commonFolder, top, head] = runGit(folder, [...ANY_OWNER, ...query]).stdout.split("\n");
  if (!ownFolder?.startsWith("/") || !commonFolder) return { fingerprint: NO_REPOSITORY, worktree: folder };
  // The common folder is given as a relative path only in the main worktree, where it is git's own.
  const gitFolder = commonFolder.startsWith("/") ? commonFolder : ownFolder;
  const path = basename(gitFolder) === ".git" ? dirname(gitFolder) : gitFolder;
  const worktree = top?.startsWith("/") ? top : path;
  const origin = git(folder, [...ANY_OWNER, "config", "--get", "remote.origin.url"]);
  return { fingerprint: fingerprintFor(origin || path), path, worktree, head: head || undefined };
}

/** The project that a repository's origin names, once git has applied its `insteadOf` rules. */
export function projectAt(path: string): string | undefined {
  const origin = git(path, [...ANY_OWNER, "remote", "get-url", "origin"]);
  return origin ? projectOf(origin, path, sshHostName) : undefined;
}

/** Whether a repository has a commit. */
export function hasCommit(path: string, commit: string): boolean {
  // In a partial clone, asking for one missing object would fetch it.
  return git(path, [...ANY_OWNER, "rev-list", "--missing=allow-any", "--max-count=1", commit, "--"]) === commit;
}

/** The fingerprint of an origin's URL, or of the path of a repository that has none. */
export function fingerprintFor(originOrPath: string): string {
  return sha256Hex(originOrPath).slice(0, 12);
}
