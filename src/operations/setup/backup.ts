// Both open the path that they are given, so they are no tools.
import { exists, realPath } from "../../platform/files.ts";
import * as restoring from "../../store/backup/restore.ts";
import { writeSnapshot } from "../../store/backup/snapshot.ts";
import { Store, storeFileIn } from "../../store/store.ts";
import { unlessMissing, UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { flag } from "../fields.ts";
import { type Call, operation } from "../operation.ts";

const OWN_FILES =
  /^((c2c|search|turns)\.db(-(wal|shm|mark|journal|rebuilt))?$|(ephemeral|locks|flags|restore\.tmp)\/)/i;

/** Writes the whole store to one file, whose path {@link locateBackup} gave. */
export const backup = operation({
  name: "backup",
  description: "Write the whole store to one file.",
  input: v.object({ file: v.string(), force: flag("Replace the file") }),
  run(call, { file, force }) {
    const refuse = (problem: string): UserError => new UserError(`Cannot back up to "${file}": ${problem}`);
    const { storeFolder } = call.roots;
    const present = unlessMissing(() => Deno.statSync(file));
    if (present && !present.isFile) throw refuse("it is not a file. Name a file");
    if (present && !force) throw refuse("it exists. Name a new file, or add --force to replace it");
    if (unlessMissing(() => Deno.statSync(`${file}-wal`).size)) {
      throw refuse("SQLite would read the -wal file beside it as part of it. Name another file");
    }
    if (!Store.existsIn(storeFolder)) throw refuse(`there is no store in "${storeFolder}". Check C2C_STATE_HOME`);
    return { file, ...writeSnapshot(call.store, file), bytes: Deno.statSync(file).size };
  },
});

/** Brings back what a backup holds, whose path {@link locateBackup} gave. */
export const restore = operation({
  name: "restore",
  description: "Bring back what a backup has and the store lacks.",
  input: v.object({ file: v.string() }),
  run(call, { file }) {
    const refuse = (problem: string): UserError => new UserError(`Cannot restore "${file}": ${problem}`);
    const { storeFolder } = call.roots;
    if (!exists(file)) throw refuse("there is no such file. Check the path");
    if (!Deno.statSync(file).isFile) throw refuse("it is not a file. Give the file that `c2c backup` wrote");
    return { file, store: storeFileIn(storeFolder), ...restoring.restore(storeFolder, { file, warn: call.note }) };
  },
});

/** The real path of a backup's file. It follows links, so it needs the permission to read anywhere. */
export function locateBackup({ cwd, roots }: Call, path: string): string {
  const file = realPath(path.startsWith("/") ? path : `${cwd}/${path}`);
  const prefix = `${realPath(roots.storeFolder)}/`;
  const isOwn = file === realPath(storeFileIn(roots.storeFolder)) ||
    (file.startsWith(prefix) && OWN_FILES.test(file.slice(prefix.length)));
  if (isOwn) throw new UserError(`Cannot use "${file}" as a backup: c2c uses that path itself. Name another file`);
  return file;
}
