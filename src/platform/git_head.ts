// Reads the current branch from git's files, since running git would cost each send and each hook 7 ms.
import { dirname, resolve } from "../util/paths.ts";
import { statOf } from "./files.ts";

const LONGEST_BRANCH = 200;

/** A folder's `.git`, unless that is empty, like the mount point that a sandbox makes in each folder that it may write. */
export function gitEntryIn(folder: string): Deno.FileInfo | undefined {
  const entry = statOf(`${folder}/.git`);
  return (entry?.isDirectory ? statOf(`${folder}/.git/HEAD`) : entry?.size) ? entry : undefined;
}

/** The HEAD file of the checkout that holds a folder. */
export function headFileAbove(folder: string): string | undefined {
  const entry = gitEntryIn(folder);
  if (!entry) return dirname(folder) === folder ? undefined : headFileAbove(dirname(folder));
  if (entry.isDirectory) return `${folder}/.git/HEAD`;
  const [, gitFolder] = /^gitdir: (.+?)\s*$/.exec(smallText(`${folder}/.git`)) ?? [];
  return gitFolder && `${resolve(folder, gitFolder)}/HEAD`;
}

/** The git folder that all worktrees of a HEAD file's clone share. Outside git, it is a word that is no path. */
export function repositoryOfHead(headFile: string | undefined): string {
  return headFile?.replace(/(\/worktrees\/[^/]+)?\/HEAD$/, "") ?? "no repository";
}

/** The branch that a HEAD file names. There is none if HEAD is detached, or git keeps it in a reftable. */
export function branchIn(headFile: string): string | undefined {
  const [, branch] = /^ref: refs\/heads\/([^.\s]\S*)\s*$/.exec(smallText(headFile)) ?? [];
  return branch?.slice(0, LONGEST_BRANCH);
}

// Reading a pipe or a device that has been put in the file's place would never end.
function smallText(path: string): string {
  const file = statOf(path);
  try {
    return file?.isFile && file.size < 8192 ? Deno.readTextFileSync(path) : "";
  } catch {
    return "";
  }
}
