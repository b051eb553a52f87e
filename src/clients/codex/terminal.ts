import type { Env } from "../../platform/env.ts";
import { isFileLocked } from "../../platform/file_lock.ts";
import { namesIn } from "../../platform/files.ts";
import { codexFolder, watchLock, writtenAt } from "./folder.ts";

/**
 * Guesses which terminal shows a thread that was opened at a given time, and gives a test of whether it still runs.
 * The daemon does not tell. But every Codex process locks a folder of links to its program, and a thread mostly belongs
 * to the last one launched before it.
 */
export function guessTerminal(env: Env, openedAt: number): (() => boolean) | undefined {
  const below = (folder: string, prefix: string): string[] =>
    namesIn(folder).filter((name) => name.startsWith(prefix)).map((name) => `${folder}/${name}`);
  try {
    const [newest] = below(`${codexFolder(env)}/tmp`, "arg0").flatMap((folder) => below(folder, "codex-arg0"))
      .filter((folder) => isFileLocked(`${folder}/.lock`))
      .filter((folder) => !Deno.readLinkSync(`${folder}/apply_patch`).includes("/app-server-daemon/"))
      .map((folder) => ({ lock: `${folder}/.lock`, launchedAt: writtenAt(`${folder}/.lock`) ?? Infinity }))
      .filter(({ launchedAt }) => launchedAt <= openedAt)
      .sort((a, b) => b.launchedAt - a.launchedAt);
    return newest && watchLock(newest.lock);
  } catch {
    return undefined; // None of this is documented, and a wake does not depend on it.
  }
}
