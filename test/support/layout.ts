import { DatabaseSync } from "node:sqlite";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { until, type World } from "./world.ts";

/** The fingerprint of a remote's URL or a repository's path. */
export function fingerprint(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

/** Where c2c keeps everything unless told otherwise. */
export function stateHome(world: World): string {
  return join(world.home, ".c2c");
}

/** The database. */
export function storePath(world: World): string {
  return join(stateHome(world), "c2c.db");
}

/** The root of a repository's broker, or of the one outside any repository. */
export function repoRoot(world: World, fingerprint = "default"): string {
  return join(stateHome(world), "repos", fingerprint, "broker");
}

/** The root of the machine-wide broker. */
export function sessionsRoot(world: World): string {
  return join(stateHome(world), "sessions", "broker");
}

/** The file that changes when a session has mail. */
export function doorbell(root: string, sessionId: string): string {
  return join(root, `${sessionId}.inbox.json`);
}

/** All that a watcher can see of a file without reading it. */
export function stamp(path: string): string {
  const { mtime, size, ino } = Deno.statSync(path);
  return `${mtime!.getTime()} ${size} ${ino}`;
}

/** Gives what `work` does, or `undefined` if a running program has just removed its file. */
export function unlessGone<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}

/** Every path below a folder. */
export function pathsUnder(folder: string): string[] {
  return [...Deno.readDirSync(folder)].flatMap(({ name, isDirectory }) => {
    const path = join(folder, name);
    return isDirectory ? [path, ...unlessGone(() => pathsUnder(path)) ?? []] : [path];
  });
}

/** The bytes of each file below a folder. */
export function filesUnder(folder: string): [string, Uint8Array][] {
  return pathsUnder(folder).flatMap((path) =>
    unlessGone(() => Deno.lstatSync(path).isFile ? [[path, Deno.readFileSync(path)]] : []) ?? []
  );
}

/** The files below a folder whose bytes include `text`. */
export function filesHolding(folder: string, text: string): string[] {
  return filesUnder(folder).filter(([, bytes]) => new TextDecoder().decode(bytes).includes(text)).map(([path]) => path);
}

/** Moves a folder elsewhere in the world, making it if need be, and leaves a link in its place. It gives `path`. */
export function moveBehindLink(world: World, path: string): string {
  const target = join(Deno.makeTempDirSync({ dir: world.dir }), "target");
  Deno.mkdirSync(path, { recursive: true });
  Deno.renameSync(path, target);
  Deno.symlinkSync(target, path);
  return path;
}

/** Changes the store behind c2c's back, as an agent in a sandbox can. */
export function editStore(world: World, sql: string) {
  using database = new DatabaseSync(storePath(world));
  database.exec(`PRAGMA busy_timeout = 10000; ${sql}`);
}

/** Does some work, during which a hook's shell must print an answer that a receiver has prepared. */
export async function whileAnsweredByShell(world: World, work: () => Promise<unknown>) {
  const answers = `${world.home}/.c2c-protected/answers`;
  Deno.mkdirSync(answers, { recursive: true });
  using watcher = Deno.watchFs(answers);
  let hasReceipt = false;
  (async () => {
    for await (const { paths } of watcher) hasReceipt ||= paths.some((path) => path.endsWith(".receipt"));
  })();
  await work();
  await until("the shell's receipt", () => hasReceipt);
}
