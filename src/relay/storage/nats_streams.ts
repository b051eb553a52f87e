import { DiscardPolicy, JetStreamApiError, type JetStreamManager, type StreamConfig } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { NONCE_SECONDS } from "../signing.ts";

/** Plain streams, read through their leader: a key-value bucket may answer from a follower that is behind. */
export const [RECORDS, LOGS, NONCES] = ["C2C_RECORDS", "C2C_LOGS", "C2C_NONCES"];

type Streams = JetStreamManager["streams"];
type Config = Partial<StreamConfig> & { name: string };

const STREAMS: Config[] = [
  { name: LOGS, subjects: ["c2c.log.>", "c2c.piece.>"] },
  { name: RECORDS, subjects: ["c2c.record.>"], max_msgs_per_subject: 1 },
  {
    name: NONCES,
    subjects: ["c2c.nonce"],
    max_age: nanos(NONCE_SECONDS * 1000),
    duplicate_window: nanos(NONCE_SECONDS * 1000),
  },
];

const MAX_BYTES_REQUIRED = 10113;
const LARGEST_RESERVATION = 1024 ** 3, SMALLEST_RESERVATION = 64 * 1024;

/** What a gateway knows of its streams. */
export interface StreamFacts {
  /** Changes whenever a stream has been made anew. */
  created: string;
  /** The streams that have a `max_bytes`. */
  limited: string[];
}

/** Makes the streams that are missing. */
export async function ensureStreams(streams: Streams, replicas: number): Promise<StreamFacts> {
  const known = await Array.fromAsync(streams.list());
  const facts: StreamFacts = { created: "", limited: [] };
  for (const stream of STREAMS) {
    // By default NATS makes room in a full stream by deleting the oldest mail.
    const config = { ...stream, num_replicas: replicas, discard: DiscardPolicy.New };
    const info = known.find(({ config }) => config.name === stream.name) ?? await addStream(streams, config);
    facts.created += info.created;
    if (info.config.max_bytes > 0) facts.limited.push(stream.name);
  }
  return facts;
}

/**
 * Whether a stream with a `max_bytes` has room for a write. NATS 2.9 deletes the oldest message, whatever the discard
 * policy, for one that nearly fits. So a sixteenth is kept free, which also covers the writes that are under way.
 */
export async function hasRoom(streams: Streams, { name, bytes }: { name: string; bytes: number }): Promise<boolean> {
  const { config, state } = await streams.info(name);
  return config.max_bytes <= 0 || state.bytes + bytes < config.max_bytes * 15 / 16;
}

async function addStream(streams: Streams, config: Config): ReturnType<Streams["add"]> {
  try {
    return await streams.add(config);
  } catch (error) {
    if (!(error instanceof JetStreamApiError && error.code === MAX_BYTES_REQUIRED)) throw error;
  }
  if (config.name !== LOGS) return await reserve(streams, config, (await streams.info(LOGS)).config.max_bytes / 6);
  // The logs keep three quarters of what NATS grants, which leaves an eighth for each other stream.
  const granted = (await reserve(streams, config, LARGEST_RESERVATION)).config.max_bytes;
  return await streams.update(LOGS, { max_bytes: granted * 3 / 4 });
}

/** Halves a stream's size until NATS grants it, since an account cannot see the limits of its server. */
async function reserve(streams: Streams, config: Config, bytes: number): ReturnType<Streams["add"]> {
  try {
    return await streams.add({ ...config, max_bytes: Math.floor(bytes) });
  } catch (error) {
    if (!(error instanceof JetStreamApiError) || bytes / 2 < SMALLEST_RESERVATION) throw error;
    return await reserve(streams, config, bytes / 2);
  }
}
