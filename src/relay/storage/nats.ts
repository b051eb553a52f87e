import {
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  jetstreamManager,
  type StoredMsg,
  type StreamConfig,
} from "@nats-io/jetstream";
import { connect, credsAuthenticator, headers, nanos, type NatsConnection } from "@nats-io/transport-node";
import { messageOf, UserError } from "../../util/errors.ts";
import { NONCE_SECONDS } from "../signing.ts";
import { type Entry, MAX_PAGE_CHARACTERS, type PageOptions, type RelayStorage, type Versioned } from "./storage.ts";

/** Which NATS to use. */
export interface NatsOptions {
  /** Each may carry a user and password, or a token. */
  urls: readonly string[];
  /** How many nodes hold each write. It counts only when the streams are first made. */
  replicas: number;
  /** The text of a `.creds` file. */
  credentials?: string;
}

// Plain streams, read through their leader: a key-value bucket may answer from a follower that is behind.
const [RECORDS, LOGS, NONCES] = ["C2C_RECORDS", "C2C_LOGS", "C2C_NONCES"];

const STREAMS: (Partial<StreamConfig> & { name: string })[] = [
  { name: RECORDS, subjects: ["c2c.record.>"], max_msgs_per_subject: 1 },
  { name: LOGS, subjects: ["c2c.log.>", "c2c.piece.>"] },
  {
    name: NONCES,
    subjects: ["c2c.nonce"],
    max_age: nanos(NONCE_SECONDS * 1000),
    duplicate_window: nanos(NONCE_SECONDS * 1000),
  },
];

// NATS carries 1 MiB unless told otherwise, so a larger entry is stored in pieces, and the log holds their subject.
const PIECE_BYTES = 900_000;
const PIECES_HEADER = "C2C-Pieces";
const TIMEOUT_MS = 3000;

/** Storage that several gateways share, in NATS JetStream. */
export class NatsStorage implements RelayStorage {
  readonly kind = "nats";
  readonly #connection: NatsConnection;
  readonly #streams: JetStreamManager["streams"];
  readonly #client: JetStreamClient;

  private constructor(connection: NatsConnection, manager: JetStreamManager) {
    this.#connection = connection;
    this.#streams = manager.streams;
    this.#client = manager.jetstream();
  }

  /** Connects, and makes the streams if they are new. From then on it reconnects for ever. */
  static async open({ urls, replicas, credentials }: NatsOptions): Promise<NatsStorage> {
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
        reconnectTimeWait: 250,
        pingInterval: 5000,
      });
      const manager = await jetstreamManager(connection, { timeout: TIMEOUT_MS });
      const known = await Array.fromAsync(manager.streams.names());
      for (const stream of STREAMS.filter(({ name }) => !known.includes(name))) {
        await manager.streams.add({ ...stream, num_replicas: replicas });
      }
      return new NatsStorage(connection, manager);
    } catch (error) {
      await connection?.close();
      throw new UserError(
        `Cannot use NATS at ${servers.map((url) => url?.host ?? "?").join()} (${messageOf(error)}): ` +
          "check --nats-url, and that nats-server runs there with JetStream (-js)",
      );
    }
  }

  async read<Value>(key: string): Promise<Versioned<Value> | undefined> {
    const message = await this.#streams.getMessage(RECORDS, { last_by_subj: `c2c.record.${key}` });
    return message ? { value: message.json(), revision: message.seq } : undefined;
  }

  async write(key: string, value: unknown, revision?: number): Promise<boolean> {
    try {
      const expect = revision === undefined ? undefined : { lastSubjectSequence: revision };
      await this.#client.publish(`c2c.record.${key}`, JSON.stringify(value), { expect });
      return true;
    } catch (error) {
      if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamWrongLastSequence) return false;
      throw error;
    }
  }

  async remove(key: string): Promise<void> {
    await this.#streams.purge(RECORDS, { filter: `c2c.record.${key}` });
  }

  async list<Value>(prefix: string): Promise<Value[]> {
    const latest = new Map<string, Value>();
    for await (const message of this.#messages(RECORDS, `c2c.record.${prefix}.>`)) {
      latest.set(message.subject, message.json());
    }
    return [...latest.values()];
  }

  async append(log: string, data: string): Promise<number> {
    const bytes = new TextEncoder().encode(data);
    if (bytes.length <= PIECE_BYTES) return (await this.#client.publish(`c2c.log.${log}`, bytes)).seq;
    const pointer = headers();
    pointer.set(PIECES_HEADER, `c2c.piece.${log}.${crypto.randomUUID()}`);
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      await this.#client.publish(pointer.get(PIECES_HEADER), bytes.subarray(start, start + PIECE_BYTES));
    }
    return (await this.#client.publish(`c2c.log.${log}`, "", { headers: pointer })).seq;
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
    return (await this.#subjects(`c2c.log.${log}`))[`c2c.log.${log}`] ?? 0;
  }

  async trim(log: string, through: number): Promise<void> {
    const pieces: string[] = [];
    if (Object.keys(await this.#subjects(`c2c.piece.${log}.*`)).length > 0) {
      for await (const { seq, header } of this.#messages(LOGS, `c2c.log.${log}`)) {
        if (seq > through) break;
        if (header.has(PIECES_HEADER)) pieces.push(header.get(PIECES_HEADER));
      }
    }
    await this.#streams.purge(LOGS, { filter: `c2c.log.${log}`, seq: through + 1 });
    for (const filter of pieces) await this.#streams.purge(LOGS, { filter });
  }

  async isFirstUse(nonce: string): Promise<boolean> {
    return !(await this.#client.publish("c2c.nonce", "", { msgID: nonce })).duplicate;
  }

  announce(topic: string, text: string): void {
    this.#connection.publish(`c2c.live.${topic}`, text);
  }

  async listen(topic: string, hear: (text: string) => void): Promise<Disposable> {
    const subscription = this.#connection.subscribe(`c2c.live.${topic}`, {
      callback: (error, message) => void (error ?? hear(message.string())),
    });
    const listening = { [Symbol.dispose]: () => subscription.unsubscribe() };
    // A flush fails only when the connection drops, and reconnecting renews the subscription.
    await this.#connection.flush().catch(() => {});
    return listening;
  }

  async check(): Promise<void> {
    await this.read("health");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#connection.close();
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

  async #subjects(filter: string): Promise<Record<string, number>> {
    return (await this.#streams.info(LOGS, { subjects_filter: filter })).state.subjects ?? {};
  }
}
