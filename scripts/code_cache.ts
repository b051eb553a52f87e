// Makes a bundle start quickly from Deno's code cache. The binary has no cache, and goes without all this.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { namesIn } from "../src/platform/files.ts";
import { CACHE_SUFFIX, launcherScript } from "../src/platform/launcher_script.ts";
import { compiledEagerly } from "./eager.ts";

interface Coverage {
  url: string;
  functions: { ranges: { endOffset: number; count: number }[] }[];
}

/** Has the cache hold the functions that everyday commands call. Any other would only take time to load. */
export async function tuneForCodeCache(lib: string): Promise<void> {
  const folder = await Deno.makeTempDir({ prefix: "c2c-coverage-" }), called = new Map<string, Set<number>>();
  try {
    await runEverydayCommands(lib, { DENO_COVERAGE_DIR: folder });
    for (const name of namesIn(folder).filter((name) => name.endsWith(".json"))) {
      const { url, functions }: Coverage = JSON.parse(Deno.readTextFileSync(join(folder, name)));
      const [, part] = /\/(\w+)\/main\.js$/.exec(url) ?? [];
      const ends = functions.flatMap(({ ranges: [whole] }) => whole!.count > 0 ? [whole!.endOffset] : []);
      if (part) called.set(part, new Set([...called.get(part) ?? [], ...ends]));
    }
  } finally {
    for (const path of [folder, lib + CACHE_SUFFIX]) await Deno.remove(path, { recursive: true }).catch(() => {});
  }
  for (const [part, ends] of called) {
    const entry = join(lib, part, "main.js");
    Deno.writeTextFileSync(entry, compiledEagerly(Deno.readTextFileSync(entry), ends));
  }
}

/**
 * Fills the cache, and moves it out of SQLite's log. Deno leaves it all there, and each start would read the whole log
 * again unless a receiver has it open.
 */
export async function warmCache(lib: string): Promise<void> {
  await runEverydayCommands(lib);
  const cache = lib + CACHE_SUFFIX;
  for (const log of namesIn(cache).filter((name) => name.endsWith("-wal"))) {
    using database = new DatabaseSync(join(cache, log.slice(0, -"-wal".length)));
    database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  }
}

/** Runs a short exchange in a throwaway home. Whether it works is for the tests to say. */
async function runEverydayCommands(lib: string, variables: Record<string, string> = {}): Promise<void> {
  const home = await Deno.makeTempDir({ prefix: "c2c-build-" }), launcher = join(home, "c2c"), pid = `${Deno.pid}`;
  const run = async (session: Record<string, string>, args: string[], input = ""): Promise<void> => {
    const env = { HOME: home, PATH: "/usr/bin:/bin", ...variables, ...session };
    const script = ["-c", 'printf %s "$0" | sh "$@"', input, launcher, ...args];
    await new Deno.Command("/bin/sh", { args: script, cwd: home, env, clearEnv: true }).output();
  };
  const ann = { C2C_MCP_SESSION_ID: "ann", C2C_MCP_CLIENT_PID: pid };
  const claude = { CLAUDE_CODE_SESSION_ID: "bob", CLAUDE_PID: pid };
  const hook = (hook_event_name: string): Promise<void> =>
    run(claude, ["hook", "claude"], JSON.stringify({ session_id: "bob", hook_event_name, prompt: "Go on" }));
  try {
    Deno.writeTextFileSync(launcher, launcherScript({ deno: Deno.execPath(), lib }));
    await run(ann, ["register", "--alias", "ann"]);
    await hook("SessionStart");
    await run(ann, ["send", "--session", "bob", "Hello"]);
    for (const event of ["UserPromptSubmit", "PostToolBatch", "Stop"]) await hook(event);
    await run(claude, ["send", "ann", "-"], "Hello");
    for (const command of ["poll-inbox", "whoami", "list"]) await run(ann, [command]);
  } finally {
    await Deno.remove(home, { recursive: true });
  }
}
