import { namesIn, removeFile, statOf } from "../../platform/files.ts";

// Git compares no contents for an index that is newer than every file.
const FAR_FUTURE = new Date("2037-01-01");

/** The copy of the real index in a scratch repository. */
export function copyOfIndex(scratch: string): string {
  return `${scratch}/real-index`;
}

/** Copies a worktree's index, with the other parts of a split one, and gives the time at which it was written. */
export function copyRealIndex(gitFolder: string, scratch: string): Date {
  const sharedIn = (folder: string): string[] => namesIn(folder).filter((name) => name.startsWith("sharedindex."));
  const written = statOf(`${gitFolder}/index`)?.mtime ?? new Date(0);
  copy(`${gitFolder}/index`, copyOfIndex(scratch), FAR_FUTURE);
  for (const name of new Set([...sharedIn(gitFolder), ...sharedIn(scratch)])) {
    copy(`${gitFolder}/${name}`, `${scratch}/${name}`, written);
  }
  return written;
}

/**
 * Makes the scratch repository's own index equal to that copy. It gets the real one's time, from which git tells the
 * files that may have changed in the second that it was written.
 */
export function resetIndex(scratch: string, written: Date): void {
  removeFile(`${scratch}/index.lock`);
  copy(copyOfIndex(scratch), `${scratch}/index`, written);
}

function copy(from: string, to: string, time: Date): void {
  removeFile(to);
  if (!statOf(from)?.isFile) return;
  Deno.copyFileSync(from, to);
  Deno.utimeSync(to, time, time);
}
