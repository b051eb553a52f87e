import { realPath } from "../../platform/files.ts";
import { headOf, tailOf } from "../../platform/log_tail.ts";
import { isWithin } from "../../util/paths.ts";

// Codex does not document this file, so a doubt costs no mail: it falls on the side of an ordinary, running session.
const GLIMPSE_BYTES = 4096;
const TURN_BYTES = 128 * 1024;

/** What began a thread, if it was no person at a terminal. */
export function originatorOf(transcript: string | undefined): "subagent" | "exec" | undefined {
  const head = headOf(transcript, GLIMPSE_BYTES);
  if (head.includes('"source":{"subagent"')) return "subagent";
  return head.includes('"originator":"codex_exec"') ? "exec" : undefined;
}

/** Whether the last thing recorded is the end of a turn. One that fails fires no hook. */
export function endsWithTurn(transcript: string | undefined): boolean {
  return /"type":"(task_complete|turn_aborted)".*\n?$/.test(tailOf(transcript, GLIMPSE_BYTES));
}

/** Whether the latest turn's commands can write in a folder unasked. False if its settings are too far back to tell. */
export function sandboxCanWrite(transcript: string | undefined, folder: string): boolean {
  const tail = tailOf(transcript, TURN_BYTES), start = tail.lastIndexOf('"type":"turn_context"');
  const settings = start < 0 ? "" : tail.slice(start).split("\n", 1)[0]!;
  if (settings.includes('"approval_policy":"untrusted"')) return false;
  return settings.includes('"type":"danger-full-access"') ||
    settings.matchAll(/"path":"([^"]+)"\},"access":"write"/g).some(([, root]) => isWithin(realPath(folder), root!));
}
