import type { Env } from "./env.ts";
import { realPath } from "./files.ts";
import { selfCommand } from "./self.ts";

/** Whether a file can be run. */
export function isProgram(path: string): boolean {
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile && ((mode ?? 0) & 0o111) !== 0;
  } catch {
    return false; // As for a shell, a folder that cannot be searched holds no programs.
  }
}

/** Every program of this name on the PATH, in order. Relative folders are left out: a project must not supply one. */
export function programsOnPath(name: string, env: Env): string[] {
  const folders = new Set(env("PATH")?.split(":").filter((folder) => folder.startsWith("/")));
  return [...folders].map((folder) => `${folder.replace(/\/$/, "")}/${name}`).filter(isProgram);
}

/** Whether a path leads, through whatever links, to the c2c that is running. */
export function isThisProgram(path: string | undefined): boolean {
  return path !== undefined && realPath(path) === realPath(selfCommand().at(-1)!);
}
