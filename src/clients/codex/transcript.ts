import { unlessMissing } from "../../errors.ts";

// Codex does not document this file, so a doubt costs no mail: it falls on the side of an ordinary, running session.
const GLIMPSE_BYTES = 4096;

/** Whether `codex exec` began the thread. */
export function isHeadless(transcript: string | undefined): boolean {
  return glimpse(transcript, "start").includes('"originator":"codex_exec"');
}

/** Whether the last thing recorded is the end of a turn. One that fails fires no hook. */
export function endsWithTurn(transcript: string | undefined): boolean {
  return /"type":"(task_complete|turn_aborted)".*\n?$/.test(glimpse(transcript, "end"));
}

function glimpse(path: string | undefined, where: "start" | "end"): string {
  const isReadable = path !== undefined && Deno.permissions.querySync({ name: "read", path }).state === "granted";
  using file = isReadable ? unlessMissing(() => Deno.openSync(path)) : undefined;
  if (!file) return "";
  if (where === "end") file.seekSync(Math.max(0, file.statSync().size - GLIMPSE_BYTES), Deno.SeekMode.Start);
  const bytes = new Uint8Array(GLIMPSE_BYTES);
  return new TextDecoder().decode(bytes.subarray(0, file.readSync(bytes) ?? 0));
}
