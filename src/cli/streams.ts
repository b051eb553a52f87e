import { writeAll } from "../platform/files.ts";
import { escapeUntrusted } from "../util/escape.ts";

/** Writes to stdout, whole. When this returns, the text has left the process. */
export function write(text: string): void {
  writeAll(Deno.stdout, new TextEncoder().encode(text));
}

/** Writes a line to stdout. */
export function print(line: string): void {
  write(`${line}\n`);
}

/** Writes a value as JSON. For a terminal it also escapes the controls that JSON lets pass. */
export function printJson(value: unknown, indent?: number): void {
  const text = JSON.stringify(value, null, indent);
  const escape = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
  print(Deno.stdout.isTerminal() ? text.replace(/[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, escape) : text);
}

/** Writes a remark to stderr. It may quote what a user typed, so it is made safe first. */
export function note(line: string): void {
  try {
    writeAll(Deno.stderr, new TextEncoder().encode(`${escapeUntrusted(line)}\n`));
  } catch {
    // With stderr closed there is nobody left to tell.
  }
}

/** Reads stdin to its end, after the `start` that has been read; `undefined` if it holds more than `limit` bytes. */
export async function readStdin(limit: number, start: ArrayLike<number> = []): Promise<Uint8Array | undefined> {
  let bytes = new Uint8Array(16 * 1024);
  bytes.set(start);
  for (let size = start.length; size <= limit;) {
    if (size === bytes.length) bytes = new Uint8Array(bytes.buffer.transfer(size * 2));
    const count = await Deno.stdin.read(bytes.subarray(size));
    if (count === null) return bytes.subarray(0, size);
    size += count;
  }
}

/** Whether the operating system refused something, as it does a write to a full disk. */
export function isSystemError(error: unknown): boolean {
  return error instanceof Error && /\(os error \d+\)/.test(error.message);
}
