import {
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  jetstreamManager,
  type JetStreamPublishOptions,
  type PubAck,
  type StoredMsg,
} from "@nats-io/jetstream";
import { connect, credsAuthenticator, headers, type NatsConnection } from "@nats-io/transport-node";
import { Buffer } from "node:buffer";
import { messageOf, UserError } from "../../util/errors.ts";
import { Bell } from "../../util/bell.ts";
import { ensureStreams, hasRoom, LOGS, NONCES, RECORDS, type StreamFacts } from "./nats_streams.ts";
import {
  type Entry,
  MAX_PAGE_CHARACTERS,
  type PageOptions,
  type RelayStorage,
  StorageFull,
  type Versioned,
} from "./storage.ts";

/** Which NATS to use. */
export interface NatsOptions {
  /** Each may carry a user and password, or a token. */
  urls: readonly string[];
  /** How many nodes hold each write. It counts only when the streams are first made. */
  replicas: number;
  /** The text of a `.creds` file. */
  credentials?: string;
}

// An entry over the server's `max_payload` is stored in pieces, and the log holds their subject.
const PIECES_HEADER = "C2C-Pieces";
// Each piece of an announcement carries the announcement's id, its own index and the number of pieces.
const ANNOUNCEMENT_HEADER = "C2C-Announcement";
const MAX_PIECE_BYTES = 900_000, HEADER_BYTES = 1024;
const TIMEOUT_MS = 3000, WATCH_MS = 2000;

// The limit of the account, of the server and of the stream.
const FULL_CODES = [10002, 10023, 10077];

interface Publication extends Partial<JetStreamPublishOptions> {
  subject: string;
  data?: string | Uint8Array;
}

/** Storage that several gateways share, in NATS JetStream. */
export class NatsStorage implements RelayStorage {
  readonly kind = "nats";
  readonly #connection: NatsConnection;
  readonly #streams: JetStreamManager["streams"];
  readonly #client: JetStreamClient;
  readonly #closed = new AbortController();
  #facts: StreamFacts;
  readonly #trims = new Map<string, Promise<void>>();
  #continuity = new AbortController();
  /** The size of the largest write that found no room, until `check` finds room for as much. */
  #refusedBytes = 0;

  private constructor(connection: NatsConnection, manager: JetStreamManager, facts: StreamFacts) {
    this.#facts = facts;
    this.#connection = connection;
    this.#streams = manager.streams;
    this.#client = manager.jetstream();
  }

  /** Connects, and makes the streams if they are new. From then on it reconnects for ever. */
  static async open({ urls, replicas, credentials }: NatsOptions): Promise<NatsStorage> {
    addEventListener("error", ignoreStraySocketError);
    let connection: NatsConnection | undefined;
    const servers = urls.map((url) => URL.parse(url.includes("://") ? url : `nats://${url}`));
    try {
      if (servers.includes(null)) throw new Error("that is no URL");
      const [user, pass] = [servers[0]!.username, servers[0]!.password].map(decodeURIComponent);
      connection = await connect({
        servers: servers.map((url) => url!.host),
        ...pass ? { user, pass } : user ? { token: user } : {},
        ...servers[0]!.protocol === "tls:" && { tls: {} },
        authenticator: credentials ? credsAuthenticator(new TextEncoder().encode(credentials)) : undefined,
        maxReconnectAttempts: -1,
        ignoreAuthErrorAbort: true,
        reconnectTimeWait: 250,
        pingInterval: 5000,
      });
      const manager = await jetstreamManager(connection, { timeout: TIMEOUT_MS });
      const storage = new NatsStorage(connection, manager, await ensureStreams(manager.streams, replicas));
      storage.#keepStreams(replicas);
      return storage;
    } catch (error) {
      await connection?.close();
      throw new UserError(
        `Cannot use NATS at ${servers.map((url) => url?.host ?? "?").join()} (${messageOf(error)}): ` +
          "check --nats-url, and that nats-server runs there with JetStream (-js)",
      );
    }
  }

  get continuity(): AbortSignal {
    return this.#continuity.signal;
  }

  async read<Value>(key: string): Promise<Versioned<Value> | undefined> {
    const message = await this.#streams.getMessage(RECORDS, { last_by_subj: `c2c.record.${key}` });
    return message ? { value: message.json(), revision: message.seq } : undefined;
  }

  async write(key: string, value: unknown, revision?: number): Promise<boolean> {
    try {
      const expect = revision === undefined ? undefined : { lastSubjectSequence: revision };
      await this.#publish(RECORDS, { subject: `c2c.record.${key}`, data: JSON.stringify(value), expect });
      return true;
    } catch (error) {
      if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamWrongLastSequence) return false;
      throw error;
    }
  }

  async remove(key: string): Promise<void> {
    await this.#delete(RECORDS, `c2c.record.${key}`);
  }

  async list<Value>(prefix: string): Promise<Value[]> {
    const latest = new Map<string, Value>();
    for await (const message of this.#messages(RECORDS, `c2c.record.${prefix}.>`)) {
      latest.set(message.subject, message.json());
    }
    return [...latest.values()];
  }

  async append(log: string, data: string): Promise<number> {
    const subject = `c2c.log.${log}`, pieces = this.#piecesOf(data);
    if (pieces.length === 1) return (await this.#publish(LOGS, { subject, data: pieces[0] })).seq;
    const filter = `c2c.piece.${log}.${crypto.randomUUID()}`, pointer = headers();
    try {
      for (const piece of pieces) await this.#publish(LOGS, { subject: filter, data: piece });
      pointer.set(PIECES_HEADER, filter);
      return (await this.#publish(LOGS, { subject, headers: pointer })).seq;
    } catch (error) {
      // A pointer whose answer was lost may have been stored, and then needs its pieces.
      if (error instanceof StorageFull || !pointer.has(PIECES_HEADER)) await this.#delete(LOGS, filter);
      throw error;
    }
  }

  async page(log: string, { after, limit }: PageOptions): Promise<Entry[]> {
    const entries: Entry[] = [];
    let size = 0;
    for await (const message of this.#messages(LOGS, `c2c.log.${log}`, after)) {
      const data = await this.#textOf(message);
      entries.push({ cursor: message.seq, data });
      if (entries.length >= limit || (size += data.length) > MAX_PAGE_CHARACTERS) break;
    }
    return entries;
  }

  async count(log: string): Promise<number> {
    const subject = `c2c.log.${log}`;
    return (await this.#streams.info(LOGS, { subjects_filter: subject })).state.subjects?.[subject] ?? 0;
  }

  trim(log: string, through: number): Promise<void> {
    // Trims of one log take turns, or each would go through the same entries.
    const earlier = this.#trims.get(log)?.catch(() => {}) ?? Promise.resolve();
    const trim = earlier.then(() => this.#delete(LOGS, `c2c.log.${log}`, through)).finally(() => {
      if (this.#trims.get(log) === trim) this.#trims.delete(log);
    });
    this.#trims.set(log, trim);
    return trim;
  }

  async isFirstUse(nonce: string): Promise<boolean> {
    return !(await this.#publish(NONCES, { subject: "c2c.nonce", msgID: nonce })).duplicate;
  }

  announce(topic: string, text: string): void {
    const pieces = this.#piecesOf(text), id = pieces.length > 1 && crypto.randomUUID();
    for (const [at, piece] of pieces.entries()) {
      const label = id ? headers() : undefined;
      label?.set(ANNOUNCEMENT_HEADER, `${id} ${at} ${pieces.length}`);
      this.#connection.publish(`c2c.live.${topic}`, piece, { headers: label });
    }
  }

  async listen(topic: string, hear: (text: string) => void): Promise<Disposable> {
    const unfinished = new Map<string, Uint8Array[]>();
    const subscription = this.#connection.subscribe(`c2c.live.${topic}`, {
      callback(error, message): void {
        if (error) return;
        const [id, index, count] = message.headers?.get(ANNOUNCEMENT_HEADER).split(" ") ?? [];
        if (!id) return hear(message.string());
        const pieces = [...unfinished.get(id) ?? [], message.data];
        unfinished.delete(id);
        if (pieces.length === Number(count)) hear(Buffer.concat(pieces).toString());
        else if (pieces.length === Number(index) + 1) unfinished.set(id, pieces);
      },
    });
    const listening = { [Symbol.dispose]: () => subscription.unsubscribe() };
    // A flush fails only when the connection drops, and reconnecting renews the subscription.
    await this.#connection.flush().catch(() => {});
    return listening;
  }

  async check(): Promise<void> {
    await this.read("health");
    // Only a write shows whether the server has room.
    const bytes = this.#refusedBytes;
    await this.trim("health", await this.append("health", " ".repeat(bytes)));
    if (this.#refusedBytes === bytes) this.#refusedBytes = 0;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closed.abort();
    await this.#connection.close();
  }

  /** Makes lost streams again. After a reconnection NATS may also hold an older copy of the same ones. */
  async #keepStreams(replicas: number): Promise<void> {
    const { signal } = this.#closed, reconnected = new Bell();
    (async () => {
      for await (const { type } of this.#connection.status()) if (type === "reconnect") reconnected.ring();
    })();
    while (!signal.aborted) {
      const hasReconnected = await reconnected.wait(WATCH_MS, signal);
      // Requests report a NATS that cannot be used, and the next round tries again.
      const before = this.#facts;
      this.#facts = await ensureStreams(this.#streams, replicas).catch(() => before);
      if (this.#facts.created === before.created && !hasReconnected) continue;
      this.#continuity.abort();
      this.#continuity = new AbortController();
    }
  }

  async #publish(stream: string, { subject, data = "", ...options }: Publication): Promise<PubAck> {
    const bytes = data.length;
    const refusal = (detail: string): StorageFull => {
      this.#refusedBytes = Math.max(this.#refusedBytes, bytes);
      return new StorageFull(`NATS has no room (${detail})`);
    };
    // A nonce always goes to NATS, which alone knows whether it has been used.
    const isLimited = stream !== NONCES && this.#facts.limited.includes(stream);
    if (isLimited && !await hasRoom(this.#streams, { name: stream, bytes })) throw refusal(`max_bytes of ${stream}`);
    try {
      return await this.#client.publish(subject, data, options);
    } catch (error) {
      throw error instanceof JetStreamApiError && FULL_CODES.includes(error.code) ? refusal(error.message) : error;
    }
  }

  /** Deletes messages one by one. NATS 2.9.10 goes on counting purged messages against its limits until it restarts. */
  async #delete(stream: string, subject: string, through: number = Infinity): Promise<void> {
    for await (const { seq, header } of this.#messages(stream, subject)) {
      if (seq > through) return;
      await this.#streams.deleteMessage(stream, seq, false).catch(async (error) => {
        if (await this.#streams.getMessage(stream, { seq })) throw error; // Otherwise another gateway came first.
      });
      if (header.has(PIECES_HEADER)) await this.#delete(stream, header.get(PIECES_HEADER));
      if (seq === through) return;
    }
  }

  #piecesOf(text: string): Uint8Array[] {
    const bytes = new TextEncoder().encode(text);
    const size = Math.min(MAX_PIECE_BYTES, (this.#connection.info?.max_payload ?? Infinity) - HEADER_BYTES);
    const length = Math.max(1, Math.ceil(bytes.length / size));
    return Array.from({ length }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
  }

  async *#messages(stream: string, subject: string, after: number = 0): AsyncGenerator<StoredMsg> {
    for (let seq = after + 1;;) {
      const request = { seq, next_by_subj: subject };
      const message = await this.#streams.getMessage(stream, request);
      if (!message) return;
      yield message;
      seq = message.seq + 1;
    }
  }

  async #textOf(message: StoredMsg): Promise<string> {
    if (!message.header.has(PIECES_HEADER)) return message.string();
    const pieces = await Array.fromAsync(this.#messages(LOGS, message.header.get(PIECES_HEADER)));
    return await new Blob(pieces.map(({ data }) => data as BlobPart)).text();
  }
}

/**
 * The NATS client stops listening to a socket before it closes it, so a reset at that moment would end the gateway. It
 * happens when NATS refuses a password. The client reconnects by itself.
 */
function ignoreStraySocketError(event: ErrorEvent): void {
  if (event.error?.syscall && ["ECONNRESET", "EPIPE"].includes(event.error.code)) event.preventDefault();
}
