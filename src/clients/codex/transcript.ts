import { realPath } from "../../platform/files.ts";
import { headOf, lastRecordOf, tailOf } from "../../platform/log_tail.ts";
import { isWithin } from "../../util/paths.ts";

/** How Codex records the end of a turn. */
export interface TurnEnd {
  type: "task_complete" | "turn_aborted";
  turn_id?: string;
  error?: { message?: string; codex_error_info?: unknown } | null;
}

// Codex does not document its transcript. When in doubt, c2c assumes an ordinary, running session, which loses no mail.
const GLIMPSE_BYTES = 4096;
const RECORD_BYTES = 32 * 1024;
const TURN_BYTES = 128 * 1024;

/** What began a thread, if it is not the main conversation of a terminal. A side chat counts as a subagent. */
export function originatorOf(transcript: string | undefined): "subagent" | "exec" | undefined {
  const head = headOf(transcript, GLIMPSE_BYTES);
  if (head.includes('"source":{"subagent"') || head.includes('"thread_source":"tui_side_chat"')) return "subagent";
  // Its `originator` would not do, since a run that the desktop app's agent starts inherits the app's.
  return head.includes('"source":"exec"') ? "exec" : undefined;
}

/** The end of a turn, if that is the last thing recorded. */
export function turnEndOf(transcript: string | undefined): TurnEnd | undefined {
  const end = lastRecordOf(transcript, RECORD_BYTES)?.payload as TurnEnd | undefined;
  return end?.type === "task_complete" || end?.type === "turn_aborted" ? end : undefined;
}

/** Whether the latest turn's commands can write in a folder unasked. False if its settings are too far back to tell. */
export function sandboxCanWrite(transcript: string | undefined, folder: string): boolean {
  const tail = tailOf(transcript, TURN_BYTES), start = tail.lastIndexOf('"type":"turn_context"');
  const settings = start < 0 ? "" : tail.slice(start).split("\n", 1)[0]!;
  if (settings.includes('"approval_policy":"untrusted"')) return false;
  return settings.includes('"type":"danger-full-access"') ||
    settings.matchAll(/"path":"([^"]+)"\},"access":"write"/g).some(([, root]) => isWithin(realPath(folder), root!));
}
