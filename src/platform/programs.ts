import { basename } from "../util/paths.ts";
import { currentFolder, resolveIn } from "./current_folder.ts";
import type { Env } from "./env.ts";
import { realPath } from "./files.ts";
import { callSelfAs, isInstalledBundle, programName, selfCommand } from "./self.ts";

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
  return path !== undefined && isProgram(path) && realPath(path) === realPath(selfCommand().at(-1)!);
}

/** Whether a recorded command starts the c2c that is running. */
export function startsThisProgram(command: readonly string[]): boolean {
  return command.length === 1 ? isThisProgram(command[0]) : command.join("\0") === selfCommand().join("\0");
}

/** Whether the last part of a path is a symbolic link. */
export function isLink(path: string): boolean {
  return Deno.lstatSync(path).isSymlink;
}

/**
 * Makes {@link selfCommand} give a link to this c2c, if it was called through one or the PATH has one. A package manager
 * keeps its link across upgrades, and removes the file behind it. With `thorough` it also asks a compiled binary for
 * the name that it was called by, which takes some 40 ms.
 */
export function preferStablePath(env: Env, { thorough = false } = {}): void {
  const [own, ...more] = selfCommand();
  if (more.length > 0 || isInstalledBundle()) return;
  const called = thorough && Deno.build.standalone && currentFolder() ? programName() : "";
  const paths = [
    own!,
    ...called.includes("/") ? [resolveIn(currentFolder(), called)] : [],
    ...programsOnPath("c2c", env),
  ]
    .filter((path) => basename(path) === "c2c" && isThisProgram(path));
  const stable = paths.find(isLink) ?? paths.find((path) => path !== realPath(path));
  if (stable) callSelfAs(stable);
}
