import { tailOf } from "../../platform/log_tail.ts";

// Gemini CLI does not document this file. After Esc it appends one line that restates much of the conversation.
const TAIL_BYTES = 1024 * 1024;
const RECORD =
  /^\{"id":"[^"]*","timestamp":"([^"]*)","type":"(user|gemini|error|info(?=","content":"Request cancelled))/gm;

/** When the latest turn was cancelled or failed, in seconds since the epoch, if that is how it ended. */
export function cutShortAt(transcript: string | undefined): number | undefined {
  const [, time, type] = [...tailOf(transcript, TAIL_BYTES).matchAll(RECORD)].at(-1) ?? [];
  return type === "error" || type === "info" ? Date.parse(time!) / 1000 : undefined;
}
