import { git } from "../platform/git.ts";
import { sha256Hex } from "../util/hash.ts";
import { basename, dirname } from "../util/paths.ts";

/** The fingerprint shared by all folders that are outside any repository. */
export const NO_REPOSITORY = "default";

const HOST_OF_URL = /^(?!file:)[a-z][\w+.-]*:\/\/(?:[^/]*@)?(\[[^\]]*\]|[^/:]+)/i;
const HOST_OF_SCP_FORM = /^(?:[^/:]*@)?(\[[^\]]*\]|[^/:]+):/;

/** The repository around a folder. */
export interface Repository {
  /** Equal for all clones with one origin, and for all worktrees of one clone. */
  fingerprint: string;
  /** The main worktree. */
  path?: string;
  /** The worktree that holds the folder; outside a repository, the folder itself. */
  worktree: string;
}

/**
 * Asks git which repository holds a folder. Hot paths avoid this call: a registered session's broker is in the store.
 */
export function repositoryAt(folder: string): Repository {
  const paths = git(folder, ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]);
  const [worktree, gitFolder] = paths?.split("\n") ?? [];
  if (!worktree || !gitFolder) return { fingerprint: NO_REPOSITORY, worktree: folder };
  const path = basename(gitFolder) === ".git" ? dirname(gitFolder) : gitFolder;
  return { fingerprint: fingerprintFor(originAt(folder) || path), path, worktree };
}

/**
 * Whether a fingerprint is that of a folder's origin, and the origin is on a server, and so is the same on every
 * machine.
 */
export function isHostedOrigin(fingerprint: string, folder: string): boolean {
  const origin = originAt(folder);
  return origin !== undefined && fingerprintFor(origin) === fingerprint && isHosted(origin);
}

/** The fingerprint of an origin's URL, or of the path of a repository that has none. */
export function fingerprintFor(originOrPath: string): string {
  return sha256Hex(originOrPath).slice(0, 12);
}

/** Whether a remote is on a server: `scheme://host/path` or `host:path`, and neither a local path nor loopback. */
export function isHosted(remote: string): boolean {
  const host = (remote.includes("://") ? HOST_OF_URL : HOST_OF_SCP_FORM).exec(remote)?.[1];
  return host !== undefined && !/^(localhost|127(\.\d+){3}|\[::1\])$/i.test(host);
}

function originAt(folder: string): string | undefined {
  return git(folder, ["config", "--get", "remote.origin.url"]);
}
