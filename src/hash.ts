// node:crypto takes 40 ms to import, @noble/hashes 1 ms, and WebCrypto cannot be awaited inside a transaction.
import { hash } from "fast-sha256";

/** The SHA-256 of a text's UTF-8 bytes, in lowercase hex. */
export function sha256Hex(text: string): string {
  return hash(new TextEncoder().encode(text)).toHex();
}
