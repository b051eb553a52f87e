import { unlessMissing, UserError } from "../util/errors.ts";
import { resolve } from "../util/paths.ts";
import { mayRead } from "./files.ts";
import { HAS_LEFT_FOLDER } from "./launch_environment.ts";

let hasLeft = HAS_LEFT_FOLDER;

/** The folder that c2c was started in, or `undefined` if that has been removed, in which case c2c leaves it. */
export function currentFolder(): string | undefined {
  const folder = hasLeft ? undefined : unlessMissing(() => Deno.cwd());
  if (folder === undefined && !hasLeft && mayRead("/")) {
    Deno.chdir("/");
    hasLeft = true;
  }
  return folder;
}

/** The refusal of whatever needs a folder that has been removed. */
export function folderIsGone(): never {
  throw new UserError("The current folder has been removed: `cd` to one that exists, then run the command again");
}

/** Makes a path absolute. Only a relative one needs the folder. */
export function resolveIn(folder: string | undefined, path: string): string {
  return resolve(path.startsWith("/") ? "/" : folder ?? folderIsGone(), path);
}
