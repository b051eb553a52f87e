// File names and contents are bytes to git. They are kept as strings of one character for each byte, so that they go
// back to git unchanged, and are decoded only to be shown.
import { Buffer } from "node:buffer";

/** A string with one character for each byte. */
export function fromBytes(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("latin1");
}

/** The bytes of such a string. */
export function toBytes(raw: string): Uint8Array {
  return Buffer.from(raw, "latin1");
}

/** Reads such a string as UTF-8. */
export function decode(raw: string): string {
  return /[\x80-\xff]/.test(raw) ? Buffer.from(raw, "latin1").toString("utf8") : raw;
}

/** The opposite of {@link decode}. */
export function encode(text: string): string {
  return Buffer.from(text, "utf8").toString("latin1");
}

/** A path in the quotes that git reads in input which goes by lines. */
export function quote(raw: string): string {
  return `"${raw.replace(/[^ !#-[\]-~]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`)}"`;
}

/** The fields of output in which each ends with `terminator`. */
export function fields(output: string, terminator: string = "\0"): string[] {
  return output.split(terminator).slice(0, -1);
}
