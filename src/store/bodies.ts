import { UserError } from "../util/errors.ts";
import { ephemeralBody } from "./ephemeral.ts";
import type { Store } from "./store.ts";

/** The largest body that c2c carries. */
export const MAX_BODY_BYTES = 1024 * 1024;

/** Says that a body is over the limit. */
export function oversizeBody(): UserError {
  return new UserError(
    `The message is over the limit of 1 MiB (${MAX_BODY_BYTES} bytes): save it to a file and send the path`,
  );
}

/** A body as it is stored. Bytes, since node:sqlite cuts text at a NUL. */
export function encodeBody(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}

/** The text of a stored body, exactly as it was sent. */
export function decodeBody(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

/** A message's body; `undefined` once an ephemeral one has been settled. */
export function bodyOf(store: Store, messageRow: number): string | undefined {
  const bytes = store.get<{ body: Uint8Array | null }>("SELECT body FROM messages WHERE id = ?", messageRow)?.body ??
    ephemeralBody(store, messageRow);
  return bytes && decodeBody(bytes);
}
