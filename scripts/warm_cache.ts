import { DatabaseSync } from "node:sqlite";
import { join } from "node:path";
import { namesIn } from "../src/platform/files.ts";
import { CACHE_SUFFIX, HOT_COMMANDS } from "../src/platform/launcher_script.ts";

/**
 * Fills a bundle's code cache, and moves it out of SQLite's log. Deno leaves it all there, and each start would read the
 * whole log again unless a receiver has it open.
 */
export async function warmCache(program: string, lib: string): Promise<void> {
  const home = await Deno.makeTempDir({ prefix: "c2c-warm-" });
  try {
    // With no arguments each command fails at once, having compiled its program.
    for (const word of ["version", ...Object.values(HOT_COMMANDS).map(([first]) => first!)]) {
      await new Deno.Command(program, { args: [word], cwd: home, env: { HOME: home }, clearEnv: true }).output();
    }
  } finally {
    await Deno.remove(home, { recursive: true });
  }
  const cache = lib + CACHE_SUFFIX;
  for (const log of namesIn(cache).filter((name) => name.endsWith("-wal"))) {
    using database = new DatabaseSync(join(cache, log.slice(0, -"-wal".length)));
    database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  }
}
