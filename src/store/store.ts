import type { DatabaseSync, StatementSync } from "node:sqlite";
import { exists, makePrivateFolder, readText, removeFile, syncPath } from "../platform/files.ts";
import { messageOf, unlessMissing, UserError } from "../util/errors.ts";
import { competeForLock, emptyLog, openDatabase } from "./database.ts";
import { highWaterFile, readHighWater } from "./high_water.ts";
import { waitForMonitorsToLeave } from "./locks.ts";
import { FORMAT, MIGRATIONS, OLDEST_FORMAT } from "./migrations.ts";
import { damagedStore, explainStoreError, lostMail, StoreError, StoreOutage } from "./store_errors.ts";

/** A value for a `?` in a statement. */
export type Parameter = string | number | boolean | Uint8Array | null | undefined;

/** How SQLite gives a boolean back. */
export type SqlBool = 0 | 1;

/** How to open a store. */
export interface StoreOptions {
  /** How long to wait for another writer. */
  timeoutMs?: number;
  /** The folder of what no sandboxed agent may write. Without it, no mail counts as the user's word. */
  protectedFolder?: string;
  /** Receives problems that cost no mail, such as a doorbell that could not be rung. */
  warn: (text: string) => void;
}

/** The path of the store in a folder. */
export function storeFileIn(folder: string): string {
  return `${folder}/c2c.db`;
}

/** The lock of `c2c restore`. It holds the inode number of the last file that a restore put in the store's place. */
export function restoreLockIn(folder: string): string {
  return `${folder}/locks/restore`;
}

// The first process to open the store reads the whole write-ahead log, so the log is kept short. Emptying it on every
// exit would cost three more syncs.
const LOG_BYTES_WORTH_EMPTYING = 256 * 1024;

/** Seconds since the epoch, the unit of every time in the store. */
export function now(): number {
  return Date.now() / 1000;
}

/** The SQLite file that holds peers, mail and rooms, and the folder beside it for locks and flags. */
export class Store implements Disposable {
  readonly path: string;
  readonly protectedFolder?: string;
  readonly warn: (text: string) => void;
  readonly #timeoutMs: number;
  #database: DatabaseSync;
  #inode: number | null = null;
  #isFileChecked = true;
  readonly #statements = new Map<string, StatementSync>();
  #afterCommit?: (() => void)[];

  /** Whether `folder` holds a store. */
  static existsIn(folder: string): boolean {
    return exists(storeFileIn(folder));
  }

  /** Opens the store in `folder`, making or upgrading it if need be. */
  constructor(readonly folder: string, options: StoreOptions) {
    this.path = storeFileIn(folder);
    this.protectedFolder = options.protectedFolder;
    this.warn = options.warn;
    this.#timeoutMs = options.timeoutMs ?? 10_000;
    queueMicrotask(() => this.#isFileChecked = false);
    this.#database = this.#explaining(() => {
      let file = unlessMissing(() => Deno.statSync(this.path));
      if (!file) {
        createStore(folder, this.path);
        file = Deno.statSync(this.path);
      }
      // SQLite would take an empty file for a new database, and delete the log beside it.
      if (file.size === 0) throw damagedStore(this.path, "the file is empty");
      return this.#open(file);
    });
    if (this.format() < FORMAT) {
      waitForMonitorsToLeave(this);
      this.write(() => migrate(this.#database, this.format()));
    }
    const missing = this.#explaining(() => readHighWater(this.path)) - this.latestCopyId();
    if (missing > 0) throw lostMail(this.path, missing);
  }

  /** {@link protectedFolder}, for what cannot be done without one. */
  requireProtectedFolder(): string {
    if (this.protectedFolder) return this.protectedFolder;
    throw new UserError("There is no folder that agents cannot write: set HOME, outside c2c's state home");
  }

  /** The id of the newest copy of any message. It never goes down. */
  latestCopyId(): number {
    return this.get<{ id: number | null }>("SELECT max(id) AS id FROM copies")!.id ?? 0;
  }

  /** The first row of a query. */
  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.all<Row>(sql, ...parameters)[0];
  }

  /** Every row of a query. */
  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#explaining(() => this.#prepare(sql).all(...parameters.map(toSqlite)) as Row[]);
  }

  /** Runs a statement, and gives the id of the row it added, if any, and how many rows it changed. */
  run(sql: string, ...parameters: Parameter[]): { id: number; changes: number } {
    const statement = this.#explaining(() => this.#prepare(sql));
    const result = this.#writing(() => statement.run(...parameters.map(toSqlite)));
    return { id: Number(result.lastInsertRowid), changes: Number(result.changes) };
  }

  /** Adds a row whose columns are the keys of `row`, and gives its id. `replace` overwrites a row with the same key. */
  insert(table: string, row: Record<string, Parameter>, { replace = false } = {}): number {
    const columns = Object.keys(row);
    const into = `INTO ${table} (${columns.join()}) VALUES (${columns.map(() => "?").join()})`;
    return this.run(`${replace ? "REPLACE" : "INSERT"} ${into}`, ...Object.values(row)).id;
  }

  /** Changes the given columns of the row with this id; a column that is `undefined` stays as it is. */
  update(table: string, id: number, changes: Record<string, Parameter>): void {
    const entries = Object.entries(changes).filter(([, value]) => value !== undefined);
    if (entries.length === 0) return;
    const assignments = entries.map(([column]) => `${column} = ?`).join();
    this.run(`UPDATE ${table} SET ${assignments} WHERE id = ?`, ...entries.map(([, value]) => value), id);
  }

  /** A number that changes whenever another process commits. */
  othersCommits(): number {
    return this.get<{ data_version: number }>("PRAGMA data_version")!.data_version;
  }

  /** Does `work` whole or not at all, as the only writer. It is on the disk when this returns. Calls may nest. */
  write<T>(work: () => T): T {
    if (this.#afterCommit) return work();
    this.#beginWrite();
    const effects: (() => void)[] = this.#afterCommit = [];
    let result: T;
    try {
      result = work();
      this.#execute("COMMIT");
    } catch (error) {
      if (this.#database.isTransaction) this.#execute("ROLLBACK");
      throw explainStoreError(error, this.path);
    } finally {
      this.#afterCommit = undefined;
    }
    for (const effect of effects) effect();
    return result;
  }

  /** Runs `effect` once the current write is committed, or now if there is none. */
  afterCommit(effect: () => void): void {
    if (this.#afterCommit) this.#afterCommit.push(effect);
    else effect();
  }

  /** Reads every page, and throws if one is damaged. `withIndexes` also compares each index with its table. */
  checkIntegrity({ withIndexes = false } = {}): void {
    const [verdict = ""] = Object.values(
      this.get<Record<string, string>>(`PRAGMA ${withIndexes ? "integrity" : "quick"}_check(1)`)!,
    );
    if (verdict !== "ok") throw damagedStore(this.path, verdict.replaceAll("\n", " "));
  }

  /** Lends the connection, for work on the file as a whole. */
  withDatabase<T>(work: (database: DatabaseSync) => T): T {
    return this.#explaining(() => work(this.#database));
  }

  /** What a process that is about to exit does in place of closing. */
  beforeExit(): void {
    this.tryToEmptyLog({ minBytes: LOG_BYTES_WORTH_EMPTYING });
  }

  /** Empties the log, which holds what was deleted too, unless that would mean waiting for another process. */
  tryToEmptyLog({ minBytes = 0 } = {}): void {
    try {
      if (Deno.statSync(`${this.path}-wal`).size >= minBytes) emptyLog(this.#database, { waitMs: 0 });
    } catch {
      // The log is part of the store: a later process that can write empties it.
    }
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }

  /** The store's format. It throws for a newer format, which an upgrade may bring under a running process. */
  format(): number {
    const format = this.get<{ user_version: number }>("PRAGMA user_version")!.user_version;
    if (format < OLDEST_FORMAT) throw damagedStore(this.path, "it holds no data of a released c2c");
    if (format <= FORMAT) return format;
    throw new StoreError(
      `The store "${this.path}" has format ${format}, newer than the ${FORMAT} this c2c reads: upgrade c2c`,
    );
  }

  #open({ ino }: Deno.FileInfo): DatabaseSync {
    const database = openDatabase(this.path, { isDurable: true, timeoutMs: this.#timeoutMs });
    this.#inode = ino;
    return database;
  }

  /** Whatever has taken the place of the open file. */
  #replacement(): Deno.FileInfo | undefined {
    const file = unlessMissing(() => Deno.statSync(this.path));
    return file?.ino === this.#inode ? undefined : file;
  }

  /** Moves on to a file that a restore has put in place. In any other new store, this process's ids are not its own. */
  #followRestore(file = this.#replacement()): boolean {
    if (!file?.size || readText(restoreLockIn(this.folder)) !== String(file.ino)) return false;
    const former = this.#database;
    this.#database = this.#open(file);
    this.#statements.clear();
    former.close();
    return true;
  }

  #beginWrite(): void {
    this.#followRestore();
    this.#writing(() => this.#database.exec("BEGIN IMMEDIATE"));
    // A restore holds the write lock while it swaps the files, so it may have done so during the wait.
    const file = this.#replacement();
    if (this.#followRestore(file)) return this.#beginWrite();
    if (file?.size !== 0) return;
    this.#execute("ROLLBACK");
    throw new StoreOutage(`The store "${this.path}" is being restored: retry, or run \`c2c restore FILE\` again`);
  }

  #prepare(sql: string): StatementSync {
    if (!this.#isFileChecked && !this.#database.isTransaction) {
      this.#isFileChecked = true;
      queueMicrotask(() => this.#isFileChecked = false);
      this.#followRestore();
    }
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, statement = this.#database.prepare(sql));
    return statement;
  }

  #execute(sql: string): void {
    this.#explaining(() => this.#database.exec(sql));
  }

  #writing<T>(statement: () => T): T {
    const database = this.#database, timeoutMs = this.#timeoutMs;
    return this.#explaining(
      database.isTransaction ? statement : () => competeForLock(database, statement, { timeoutMs }),
    );
  }

  #explaining<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      // What looks like damage may be the work of a newer c2c, for which `format` has the better error.
      if (/no such (table|column)|has no column/.test(messageOf(error))) this.format();
      throw explainStoreError(error, this.path);
    }
  }
}

function toSqlite(value: Parameter): string | number | Uint8Array | null {
  return typeof value === "boolean" ? Number(value) : value ?? null;
}

function migrate(database: DatabaseSync, format: number): void {
  for (const step of MIGRATIONS.slice(format === 0 ? 0 : format - OLDEST_FORMAT + 1)) database.exec(step);
  database.exec(`PRAGMA user_version = ${FORMAT}`);
}

/** Writes a new store, with whatever `fill` adds, and syncs it. Until this returns, the file is of no use. */
export function writeStoreFile(path: string, fill?: (database: DatabaseSync) => void): void {
  Deno.writeFileSync(path, new Uint8Array(), { mode: 0o600, createNew: true });
  const database = openDatabase(path, { isDurable: false });
  try {
    database.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    migrate(database, 0);
    fill?.(database);
    database.exec("COMMIT; PRAGMA journal_mode = WAL");
  } finally {
    database.close();
  }
  syncPath(path);
}

/** Builds the store in a temporary file and links it into place, so that a store without tables always means damage. */
function createStore(folder: string, path: string): void {
  // A new store would wipe the log, where the latest mail is. The log is checked before the file, since another process
  // may be creating both right now.
  if (exists(`${path}-wal`) && !exists(path)) throw damagedStore(path, "the file is gone, though its log is there");
  makePrivateFolder(folder);
  const draft = `${path}.${crypto.randomUUID()}.tmp`;
  try {
    writeStoreFile(draft);
    removeFile(highWaterFile(path));
    Deno.linkSync(draft, path);
    syncPath(folder);
  } catch (error) {
    if (!(error instanceof Deno.errors.AlreadyExists)) throw error; // Another process made it first.
  } finally {
    removeFile(draft);
  }
}
