import { unlessMissing } from "../util/errors.ts";
import { seekToEnd } from "./files.ts";

/** The last `bytes` of a client's log, or nothing if it is missing or lies where c2c may not read. */
export function tailOf(path: string | undefined, bytes: number): string {
  return partOf(path, { bytes, from: "end" });
}

/** The first `bytes` of a client's log, or nothing if it is missing or lies where c2c may not read. */
export function headOf(path: string | undefined, bytes: number): string {
  return partOf(path, { bytes, from: "start" });
}

/** The length of a client's log in bytes; 0 if it is missing or lies where c2c may not read. */
export function sizeOf(path: string | undefined): number {
  return isReadable(path) ? unlessMissing(() => Deno.statSync(path).size) ?? 0 : 0;
}

/** The last record of a log in JSON lines; `undefined` if that is longer than `bytes`, or only half written. */
export function lastRecordOf(path: string | undefined, bytes: number): Record<string, unknown> | undefined {
  const tail = tailOf(path, bytes).trimEnd();
  try {
    return tail ? { ...JSON.parse(tail.slice(tail.lastIndexOf("\n") + 1)) } : undefined;
  } catch {
    return undefined;
  }
}

function isReadable(path: string | undefined): path is string {
  return path !== undefined && Deno.permissions.querySync({ name: "read", path }).state === "granted";
}

function partOf(path: string | undefined, { bytes, from }: { bytes: number; from: "start" | "end" }): string {
  using file = isReadable(path) ? unlessMissing(() => Deno.openSync(path)) : undefined;
  if (!file) return "";
  const size = seekToEnd(file), buffer = new Uint8Array(Math.min(size, bytes));
  file.seekSync(from === "end" ? size - buffer.length : 0, Deno.SeekMode.Start);
  return new TextDecoder().decode(buffer.subarray(0, file.readSync(buffer) ?? 0));
}
