import { roomForMail } from "../../delivery/output_limit.ts";
import { findCaller } from "../../identity/caller.ts";
import { escapeUntrustedJson } from "../../util/escape.ts";
import type * as v from "../../util/schema.ts";
import { count, flag } from "../fields.ts";
import type { Call } from "../operation.ts";

/** The most that one reply holds: far above real use, and far below the longest string that V8 can make. */
export const MAX_POLL_CHARACTERS = 64 * 1024 * 1024;

/** How much of a reply its reader is shown. A front end sets these, from what it knows of the client. */
export const READER_FIELDS = {
  max_chars: count("The most text to return at once; the rest stays unread", MAX_POLL_CHARACTERS),
  max_ephemeral_chars: count("The longest reply that is sure to show an ephemeral body whole", MAX_POLL_CHARACTERS),
  as_text: flag("Measure the lines of text, not the JSON"),
};

/** The checked values of {@link READER_FIELDS}. */
export type Reader = v.InferOutput<v.ObjectSchema<typeof READER_FIELDS, undefined>>;

/**
 * The reader of a command's output. Under an agent, text is for its model and must fit the client's limit. JSON may be
 * for a script and is left whole, but it may be cut too, so an ephemeral body above the limit is not deleted.
 */
export function commandReader(call: Call, { asText }: { asText: boolean }): Partial<Reader> {
  const client = call.shellClient ?? call.client(findCaller(call)?.client);
  const room = client && roomForMail(client);
  return { as_text: asText, max_chars: asText ? room : undefined, max_ephemeral_chars: room };
}

/** A value as JSON at its longest: escaped as a tool's result is, and indented as a command's is. */
export function longestJson(value: object): string {
  return escapeUntrustedJson([value], 2);
}
