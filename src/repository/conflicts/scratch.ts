import type { Context } from "../../identity/context.ts";
import { namesIn, openPrivate } from "../../platform/files.ts";
import { unlessMissing } from "../../util/errors.ts";
import { removeFolder } from "./_files.ts";

const locks = new Map<string, Deno.FsFile>();

/**
 * A folder for a finder, which is this process's until it ends. It lies where no agent's sandbox can write, since git
 * obeys the config that it finds there. A process that cannot write there is itself in a sandbox, or has no home, and
 * gets a temporary folder. The folders of processes that have ended are removed.
 */
export function scratchFolder({ roots, env }: Pick<Context, "roots" | "env">, name: string): string {
  try {
    if (roots.protected) return reserve(`${roots.protected}/scratch`, name);
  } catch {
    // Sandboxes refuse in several ways: no permission, a read-only file system, or a folder that is hidden.
  }
  const parent = `${env("TMPDIR") ?? "/tmp"}/c2c-scratch-${Deno.uid()}`;
  Deno.mkdirSync(parent, { recursive: true, mode: 0o700 });
  const { uid, isDirectory } = Deno.lstatSync(parent);
  return reserve(isDirectory && uid === Deno.uid() ? parent : Deno.makeTempDirSync({ prefix: "c2c-scratch-" }), name);
}

/** Holds a lock beside the folder, which the system releases however this process ends. */
function reserve(parent: string, name: string): string {
  // One process at a time sweeps and reserves, so that no lock is removed between being opened and being taken.
  using turn = openPrivate(`${parent}/.lock`);
  turn.lockSync(true);
  for (const other of namesIn(parent).filter((entry) => /.\.lock$/.test(entry))) {
    using lock = unlessMissing(() => Deno.openSync(`${parent}/${other}`));
    if (!lock?.tryLockSync(true)) continue;
    removeFolder(`${parent}/${other.slice(0, -".lock".length)}`);
    Deno.removeSync(`${parent}/${other}`);
  }
  const folder = `${parent}/${name}`;
  if (!locks.has(folder)) locks.set(folder, openPrivate(`${folder}.lock`));
  locks.get(folder)!.lockSync(false);
  return folder;
}
