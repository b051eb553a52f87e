import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { openPrivate } from "../../platform/files.ts";
import { emptyLog, openDatabase } from "../../store/database.ts";
import { rewriteTable, zeroFreePages } from "../../store/scrub.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { NONCE_SECONDS } from "../signing.ts";
import {
  type Entry,
  MAX_PAGE_CHARACTERS,
  type PageOptions,
  type RelayStorage,
  StorageFull,
  type Versioned,
} from "./storage.ts";

const FORMAT = 1;

const SCHEMA = `
  CREATE TABLE records (revision INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, value TEXT NOT NULL);
  CREATE TABLE entries (cursor INTEGER PRIMARY KEY AUTOINCREMENT, log TEXT NOT NULL, data TEXT NOT NULL);
  CREATE INDEX entries_by_log ON entries (log);
  CREATE TABLE sizes (log TEXT PRIMARY KEY, size INT NOT NULL) WITHOUT ROWID;
  CREATE TABLE nonces (nonce TEXT PRIMARY KEY, usedAt INT NOT NULL) WITHOUT ROWID;
  PRAGMA user_version = ${FORMAT}`;

const SCRUB_DELAY_MS = 1000;
// Rewriting the `entries` table blocks every request, so it is skipped while the backlog is larger than this.
const MOST_BYTES_TO_REWRITE = 4 * 1024 * 1024;

interface Write {
  work(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** One gateway's storage, in a file or in memory. Writes that arrive together share a commit, and so a sync. */
export class SqliteStorage implements RelayStorage {
  readonly kind: string;
  readonly continuity: AbortSignal = new AbortController().signal;
  readonly #database: DatabaseSync;
  readonly #lock?: Deno.FsFile;
  readonly #statements = new Map<string, StatementSync>();
  readonly #listeners = new Map<string, Set<(text: string) => void>>();
  #writes: Write[] = [];
  #noncesSweptAt = 0;
  #wasFull = false;
  #scrubTimer?: ReturnType<typeof setTimeout>;

  /** Without a path, nothing outlasts the process. */
  constructor(path?: string) {
    this.kind = path ? "sqlite" : "memory";
    if (path) {
      this.#lock = openPrivate(`${path}.lock`);
      if (!this.#lock.tryLockSync(true)) {
        throw new UserError(`Another relay is using "${path}": stop it, or use --storage nats for several gateways`);
      }
      openPrivate(path).close();
    }
    try {
      this.#database = openDatabase(path ?? ":memory:", { isDurable: true });
      this.#database.exec("PRAGMA journal_mode = WAL");
      const { user_version: format } = this.#get<{ user_version: number }>("PRAGMA user_version")!;
      if (format > FORMAT) throw new Error(`its format is ${format}, which needs a newer c2c`);
      if (format === 0 && this.#get("SELECT 1 FROM sqlite_schema")) throw new Error("it is another program's");
      if (format === 0) this.#database.exec(`BEGIN; ${SCHEMA}; COMMIT`);
      this.#get("SELECT 1 FROM records");
    } catch (error) {
      throw new UserError(`Cannot use "${path}" for the relay (${messageOf(error)}): choose another with --db-path`);
    }
    this.#scrub({ withFreePages: true });
  }

  read<Value>(key: string): Promise<Versioned<Value> | undefined> {
    const row = this.#get<Versioned<string>>("SELECT value, revision FROM records WHERE key = ?", key);
    return Promise.resolve(row && { value: JSON.parse(row.value), revision: row.revision });
  }

  write(key: string, value: unknown, revision?: number): Promise<boolean> {
    return this.#commit(() => {
      const current = this.#get<Versioned<never>>("SELECT revision FROM records WHERE key = ?", key)?.revision ?? 0;
      if (revision !== undefined && revision !== current) return false;
      this.#prepare("REPLACE INTO records (key, value) VALUES (?, ?)").run(key, JSON.stringify(value));
      return true;
    });
  }

  async remove(key: string): Promise<void> {
    await this.#commit(() => this.#prepare("DELETE FROM records WHERE key = ?").run(key));
  }

  list<Value>(prefix: string): Promise<Value[]> {
    const rows = this.#prepare("SELECT value FROM records WHERE key > ? AND key < ?").all(`${prefix}.`, `${prefix}/`);
    return Promise.resolve(rows.map(({ value }) => JSON.parse(value as string)));
  }

  append(log: string, data: string): Promise<number> {
    return this.#commit(() => {
      this.#prepare("INSERT INTO sizes VALUES (?, 1) ON CONFLICT DO UPDATE SET size = size + 1").run(log);
      return Number(this.#prepare("INSERT INTO entries (log, data) VALUES (?, ?)").run(log, data).lastInsertRowid);
    });
  }

  page(log: string, { after, limit }: PageOptions): Promise<Entry[]> {
    const sql = "SELECT cursor, data FROM entries WHERE log = ? AND cursor > ? ORDER BY cursor LIMIT ?";
    const entries: Entry[] = [];
    let size = 0;
    for (const { cursor, data } of this.#prepare(sql).iterate(log, after, limit) as Iterable<Entry & object>) {
      entries.push({ cursor, data });
      if ((size += data.length) > MAX_PAGE_CHARACTERS) break;
    }
    return Promise.resolve(entries);
  }

  count(log: string): Promise<number> {
    return Promise.resolve(this.#get<{ size: number }>("SELECT size FROM sizes WHERE log = ?", log)?.size ?? 0);
  }

  trim(log: string, through: number): Promise<void> {
    return this.#commit(() => {
      const { changes } = this.#prepare("DELETE FROM entries WHERE log = ? AND cursor <= ?").run(log, through);
      this.#prepare("UPDATE sizes SET size = size - ? WHERE log = ?").run(changes, log);
      this.#prepare("DELETE FROM sizes WHERE log = ? AND size = 0").run(log);
      if (changes > 0) this.#scrubSoon();
    });
  }

  isFirstUse(nonce: string): Promise<boolean> {
    return this.#commit(() => {
      const time = Math.floor(Date.now() / 1000);
      if (Math.abs(time - this.#noncesSweptAt) > 60) {
        this.#prepare("DELETE FROM nonces WHERE usedAt < ?").run(time - NONCE_SECONDS);
        this.#noncesSweptAt = time;
      }
      return this.#prepare("INSERT OR IGNORE INTO nonces VALUES (?, ?)").run(nonce, time).changes > 0;
    });
  }

  announce(topic: string, text: string): void {
    for (const hear of this.#listeners.get(topic) ?? []) hear(text);
  }

  listen(topic: string, hear: (text: string) => void): Promise<Disposable> {
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(hear));
    return Promise.resolve({
      [Symbol.dispose]: () => {
        if (listeners.delete(hear) && listeners.size === 0) this.#listeners.delete(topic);
      },
    });
  }

  async check(): Promise<void> {
    await this.read("health");
    if (!this.#wasFull) return;
    await this.trim("health", await this.append("health", " ".repeat(64 * 1024)));
    this.#wasFull = false;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#commit(() => {});
    if (this.#scrubTimer !== undefined) this.#scrub();
    clearTimeout(this.#scrubTimer);
    this.#database.close();
    this.#lock?.close();
  }

  #commit<Result>(work: () => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#writes.push({ work, resolve, reject } as Write) === 1) setImmediate(() => this.#flush());
    });
  }

  #flush(): void {
    const writes = this.#writes;
    this.#writes = [];
    try {
      this.#database.exec("BEGIN IMMEDIATE");
      const results = writes.map(({ work }) => work());
      this.#database.exec("COMMIT");
      writes.forEach(({ resolve }, at) => resolve(results[at]));
    } catch (error) {
      if (this.#database.isOpen && this.#database.isTransaction) this.#database.exec("ROLLBACK");
      const isFull = messageOf(error).includes("disk is full");
      this.#wasFull ||= isFull;
      for (const { reject } of writes) reject(isFull ? new StorageFull(messageOf(error)) : error);
    }
  }

  #scrubSoon(options?: { withFreePages: boolean }): void {
    this.#scrubTimer ??= setTimeout(() => this.#scrub(options), SCRUB_DELAY_MS);
  }

  /** Erases all traces of deleted entries from the database file and its write-ahead log. It retries on failure. */
  #scrub(options = { withFreePages: false }): void {
    clearTimeout(this.#scrubTimer);
    this.#scrubTimer = undefined;
    if (this.kind === "memory") return;
    try {
      this.#database.exec("BEGIN IMMEDIATE");
      if (options.withFreePages) zeroFreePages(this.#database);
      const { bytes } = this.#get<{ bytes: number }>("SELECT total(octet_length(data)) AS bytes FROM entries")!;
      if (bytes <= MOST_BYTES_TO_REWRITE) rewriteTable(this.#database, "entries");
      this.#database.exec("COMMIT");
      if (emptyLog(this.#database, { waitMs: 0 })) return;
    } catch {
      // Writers get their own error for a full or failing disk. A failed scrub must not stop mail being collected.
      if (this.#database.isTransaction) this.#database.exec("ROLLBACK");
    }
    this.#scrubSoon(options);
  }

  #get<Row>(sql: string, ...parameters: SQLInputValue[]): Row | undefined {
    return this.#prepare(sql).get(...parameters) as Row | undefined;
  }

  #prepare(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, statement = this.#database.prepare(sql));
    return statement;
  }
}
