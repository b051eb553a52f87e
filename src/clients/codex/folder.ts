import type { Env } from "../../platform/env.ts";
import { isFileLocked } from "../../platform/file_lock.ts";
import { namesIn, readText } from "../../platform/files.ts";
import type { Process } from "../../platform/processes.ts";
import { unlessMissing } from "../../util/errors.ts";

/** Codex's own folder. */
export function codexFolder(env: Env): string {
  return env("CODEX_HOME") ?? `${env("HOME") ?? ""}/.codex`;
}

/** The file in that folder whose rules let c2c's messaging commands run unasked. */
export function rulesFile(folder: string): string {
  return `${folder}/rules/c2c.rules`;
}

/** Where the shared daemon listens. */
export function daemonSocket(env: Env): string {
  return `${codexFolder(env)}/app-server-control/app-server-control.sock`;
}

/** The pid that the daemon last started with. */
export function daemonPid(env: Env): number | undefined {
  return JSON.parse(readText(`${codexFolder(env)}/app-server-daemon/daemon.pid`) || "{}").pid;
}

/** Whether a process of Codex's is the shared daemon. */
export function isDaemon({ words }: Process): boolean {
  return hasSubcommand(words, "app-server") && words.includes("unix://");
}

/** Whether a process of Codex's is a terminal that serves its own threads, and not a server for other programs. */
export function isEmbedded({ words }: Process): boolean {
  return !hasSubcommand(words, "app-server") && !hasSubcommand(words, "mcp-server");
}

// `ps` shows a first prompt as more words. A subcommand follows the program, an option or an option's value, and a word
// of a prompt follows a plain word that is none of those.
function hasSubcommand(words: readonly string[], name: string): boolean {
  const isProse = (index: number): boolean =>
    index > 0 && /^\p{L}+$/u.test(words[index]!) && words[index] !== "codex" && !words[index - 1]!.startsWith("-");
  return words.some((word, index) => word === name && !isProse(index - 1));
}

/** The folder of every {@link threadLock}. */
export function locksFolder(env: Env): string {
  return `${codexFolder(env)}/thread-writer-locks`;
}

/** When a thread was loaded, in milliseconds since the epoch; 0 if it is not loaded. */
export function loadedAt(env: Env, threadId: string): number {
  return writtenAt(threadLock(env, threadId)) ?? 0;
}

/** The file that is locked by whichever process has a thread loaded. Codex does not document it. */
export function threadLock(env: Env, threadId: string): string {
  return `${locksFolder(env)}/${threadId}.lock`;
}

/**
 * {@link isFileLocked} for a lock that is asked about every second, until it is first found free. The file stays open
 * meanwhile.
 */
export function watchLock(path: string): () => boolean {
  let file = unlessMissing(() => Deno.openSync(path));
  return () => {
    if (file?.tryLockSync(false)) file = void file.close();
    return file !== undefined;
  };
}

/** When a file was last written, in milliseconds since the epoch. For a lock, that is when it was made. */
export function writtenAt(path: string): number | undefined {
  return unlessMissing(() => Deno.statSync(path).mtime?.getTime());
}

/** The threads that some process has loaded, if there may be a daemon to ask about them. */
export function threadsWorthAsking(env: Env): string[] {
  try {
    Deno.lstatSync(daemonSocket(env));
    return namesIn(locksFolder(env))
      .flatMap((name) => /^([\w-]+)\.lock$/.exec(name)?.[1] ?? [])
      .filter((threadId) => isFileLocked(threadLock(env, threadId)));
  } catch {
    return []; // A folder that is missing, or that a sandbox hides, must not fail a `list`.
  }
}
