import { unlessMissing } from "../util/errors.ts";
import { seekToEnd } from "./files.ts";

/** The last `bytes` of a client's log, or nothing if it is missing or lies where c2c may not read. */
export function tailOf(path: string | undefined, bytes: number): string {
  return partOf(path, { bytes, from: "end" });
}

/** The same for its start. */
export function headOf(path: string | undefined, bytes: number): string {
  return partOf(path, { bytes, from: "start" });
}

/** Its length in bytes, which is then 0. */
export function sizeOf(path: string | undefined): number {
  return isReadable(path) ? unlessMissing(() => Deno.statSync(path).size) ?? 0 : 0;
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
