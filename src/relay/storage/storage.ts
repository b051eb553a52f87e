/** A value, and the revision that a later write must name to replace it. */
export interface Versioned<Value> {
  value: Value;
  revision: number;
}

/** One entry of a log. Cursors grow, but not by one. */
export interface Entry {
  cursor: number;
  data: string;
}

/** Which entries of a log to read. */
export interface PageOptions {
  after: number;
  limit: number;
}

/** A page ends with the entry that takes it past this many characters. */
export const MAX_PAGE_CHARACTERS = 4 * 1024 * 1024;

/** A write that was refused for lack of room. Reading and removing still work. */
export class StorageFull extends Error {}

/** Lets a write that can wait fail while the storage is full: `write.catch(ignoreFull)`. */
export function ignoreFull(error: unknown): undefined {
  if (!(error instanceof StorageFull)) throw error;
}

/**
 * All that a relay keeps, so that its gateways keep nothing. A write is stored when its promise resolves.
 * Keys, logs and topics are words of `A-Za-z0-9_-`, joined by dots.
 */
export interface RelayStorage extends AsyncDisposable {
  readonly kind: string;
  /** Aborts, and is replaced, when the storage may have lost what it held. Earlier cursors then mean nothing. */
  readonly continuity: AbortSignal;

  /** The JSON value under a key. */
  read<Value>(key: string): Promise<Versioned<Value> | undefined>;
  /** Writes a value. With `revision` (0 for "none yet"), it gives false if another write came first. */
  write(key: string, value: unknown, revision?: number): Promise<boolean>;
  /** Removes a key, which may be missing. */
  remove(key: string): Promise<void>;
  /** Every value whose key starts with `prefix` and a dot, in no order. */
  list<Value>(prefix: string): Promise<Value[]>;

  /** Adds to a log, and gives the cursor. A reader who has seen a cursor never finds a new entry below it. */
  append(log: string, data: string): Promise<number>;
  /** The next entries, oldest first. */
  page(log: string, options: PageOptions): Promise<Entry[]>;
  /** How many entries a log holds. */
  count(log: string): Promise<number>;
  /** Removes the entries up to and including a cursor. */
  trim(log: string, through: number): Promise<void>;

  /** Whether this is the first use of a nonce, on any gateway, for as long as its request's time is accepted. */
  isFirstUse(nonce: string): Promise<boolean>;

  /** Passes text to those who listen right now, on any gateway. It is not kept, and may be lost. */
  announce(topic: string, text: string): void;
  /** Hears what is announced from now on, until disposed of. */
  listen(topic: string, hear: (text: string) => void): Promise<Disposable>;

  /** Throws if the storage cannot be used, or is full. */
  check(): Promise<void>;
}
