// Preloaded into c2c. It reports how each database that c2c uses is set to sync, and each file or folder that it syncs.
import { basename } from "node:path";
import { DatabaseSync } from "node:sqlite";

const report = (line) => Deno.stderr.writeSync(new TextEncoder().encode(`${line}\n`));

const { prepare } = DatabaseSync.prototype;
const reported = new WeakSet();
DatabaseSync.prototype.prepare = function (sql) {
  if (!reported.has(this)) {
    reported.add(this);
    const value = (pragma) => Object.values(prepare.call(this, `PRAGMA ${pragma}`).get()).at(-1);
    const settings = ["synchronous", "fullfsync", "checkpoint_fullfsync"].map(value);
    report(`database ${basename(value("database_list"))} ${settings.join(" ")}`);
  }
  return prepare.call(this, sql);
};

const { openSync } = Deno;
Deno.openSync = (path, options) => {
  const file = openSync(path, options), sync = file.syncSync.bind(file);
  file.syncSync = () => (report(`synced ${path}`), sync());
  return file;
};
