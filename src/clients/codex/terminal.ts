import type { Env } from "../../env.ts";
import { namesIn } from "../../files.ts";
import { codexFolder, isHeld, threadLock } from "./folder.ts";

/**
 * Guesses which terminal shows a thread of the daemon, and gives a file that stays locked for as long as that runs.
 * The daemon does not tell. But every Codex process locks a folder of links to its program, and a thread mostly belongs
 * to the last one launched before it was loaded.
 */
export function terminalLock(env: Env, threadId: string): string | undefined {
  const below = (folder: string, prefix: string): string[] =>
    namesIn(folder).filter((name) => name.startsWith(prefix)).map((name) => `${folder}/${name}`);
  const madeAt = (path: string): number => Deno.statSync(path).mtime!.getTime();
  try {
    const loadedAt = madeAt(threadLock(env, threadId));
    return below(`${codexFolder(env)}/tmp`, "arg0").flatMap((folder) => below(folder, "codex-arg0"))
      .filter((folder) => isHeld(`${folder}/.lock`))
      .filter((folder) => !Deno.readLinkSync(`${folder}/apply_patch`).includes("/app-server-daemon/"))
      .map((folder) => `${folder}/.lock`)
      .filter((lock) => madeAt(lock) <= loadedAt)
      .sort((a, b) => madeAt(b) - madeAt(a))[0];
  } catch {
    return undefined; // None of this is documented, and a wake does not depend on it.
  }
}
