// node:crypto takes 40 ms to import, @noble/hashes 1 ms, and WebCrypto cannot be awaited inside a transaction.
import { hash } from "fast-sha256";

/** The SHA-256 of some bytes, or of a text's in UTF-8, in lowercase hex. */
export function sha256Hex(data: string | Uint8Array): string {
  return hash(typeof data === "string" ? new TextEncoder().encode(data) : data).toHex();
}
