// What a relay and its clients say to each other. Either side checks all that it is told.
import * as v from "../util/schema.ts";
import { PUBLIC_KEY } from "./keys.ts";

/** The largest request: room for the largest body with every character escaped, sealed, in base64. */
export const MAX_REQUEST_BYTES = 10 * 1024 * 1024;

/** The largest answer: a full page, and the entry that overfilled it, with every character escaped. */
export const MAX_ANSWER_BYTES = 64 * 1024 * 1024;

/** The largest packet that is passed on without being stored: the largest request, less room for its other fields. */
export const MAX_TRANSIENT_CHARACTERS = MAX_REQUEST_BYTES - 1024;

/** The header by which a request names the upload that holds its body. */
export const UPLOAD_HEADER = "X-C2C-Upload";

/** How often a relay shows a socket that it is still there. */
export const HEARTBEAT_MS = 15_000;

/** The longest that a pairing code may live. */
export const MAX_PAIRING_SECONDS = 3600;

/** A public key. */
export const KEY = v.pipe(v.string(), v.regex(PUBLIC_KEY));

/** What `c2c host-id` prints. */
export const HOST_ID = v.pipe(v.string(), v.regex(/^[0-9a-f]{12,16}$/));

/** An agent's alias on its own machine. */
export const LOCAL_ALIAS = v.pipe(v.string(), v.regex(/^[\w-][\w.-]{0,63}$/));

/** An alias on the relay, which may end in a host id. */
export const RELAY_ALIAS = v.pipe(
  v.string(),
  v.regex(/^[\w-][\w.-]{0,63}(@[0-9a-f]{12,16})?$/, "give 1 to 64 letters, digits or ._-, and perhaps @ and a host id"),
);

/** What follows the `@` in an address. `unpaired` labels the mail of strangers. */
export const MACHINE_NAME = v.pipe(v.string(), v.regex(/^(?!unpaired$)[a-z\d][\w.-]{0,31}$/i));

/** The id of a message, a question or a pairing. */
export const ID = v.pipe(v.string(), v.regex(/^[\w-]{1,128}$/));

/** Bytes that only another machine can open. */
export const SEALED = v.pipe(v.string(), v.regex(/^[\w.-]+$/));

/** A message that the relay can read. */
export const PLAIN_MESSAGE = v.object({
  message_id: ID,
  from_alias: RELAY_ALIAS,
  to_alias: RELAY_ALIAS,
  content: v.string(),
  ts: v.pipe(v.number(), v.finite()),
});

/** A message that the relay can read. */
export type PlainMessage = v.InferOutput<typeof PLAIN_MESSAGE>;

/** Unsealed mail for a machine. */
export const PLAIN_ENTRY = v.object({ type: v.literal("plain"), from: v.nullable(KEY), message: PLAIN_MESSAGE });

/** Unsealed mail for a machine. */
export type PlainEntry = v.InferOutput<typeof PLAIN_ENTRY>;

/** What a relay hands to a machine. `from` is only the relay's claim until the sealed content has been opened. */
export const RELAY_ENTRY = v.variant("type", [
  v.object({ type: v.literal("packet"), from: KEY, sealed: SEALED }),
  v.object({ type: v.literal("question"), from: KEY, sealed: SEALED, id: ID }),
  v.object({ type: v.literal("pairing"), from: KEY, sealed: SEALED, id: ID }),
  PLAIN_ENTRY,
]);

/** What a relay hands to a machine. */
export type RelayEntry = v.InferOutput<typeof RELAY_ENTRY>;

/**
 * A frame on a machine's socket. One with a cursor carries stored mailbox entries, and the relay sends no more of those
 * until the machine acknowledges that cursor.
 */
export const MACHINE_FRAME = v.object({ deliveries: v.array(v.unknown()), cursor: v.optional(v.number()) });

/** Reads JSON text that must fit a schema; `undefined` if it does not. */
export function parseFrame<Schema extends v.GenericSchema>(
  schema: Schema,
  text: unknown,
): v.InferOutput<Schema> | undefined {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), text, { abortEarly: true });
  return parsed.success ? parsed.output : undefined;
}
