import { sha256Hex } from "../hash.ts";
import { basename, dirname } from "../paths.ts";
import { outputOf } from "./run_program.ts";

/** The fingerprint of everywhere that is in no repository. */
export const NO_REPOSITORY = "default";

/** The repository around a folder. */
export interface Repository {
  /** Equal for all clones with one origin, and for all worktrees of one clone. */
  fingerprint: string;
  /** The main worktree. */
  path?: string;
  /** The worktree that holds the folder; outside a repository, the folder itself. */
  worktree: string;
}

/** Asks git. A registered session's broker is in the store, so this is off the paths that must be quick. */
export function repositoryAt(folder: string): Repository {
  const git = (...args: string[]): string | undefined => outputOf("git", { args: ["-C", folder, ...args] });
  const paths = git("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir");
  const [worktree, gitFolder] = paths?.split("\n") ?? [];
  if (!worktree || !gitFolder) return { fingerprint: NO_REPOSITORY, worktree: folder };
  const path = basename(gitFolder) === ".git" ? dirname(gitFolder) : gitFolder;
  return { fingerprint: sha256Hex(git("config", "--get", "remote.origin.url") || path).slice(0, 12), path, worktree };
}
