import { tailOf } from "../../platform/log_tail.ts";

// Gemini CLI does not document its transcript. After Esc it appends one line that restates much of the conversation.
const TAIL_BYTES = 1024 * 1024;
const RECORD =
  /^\{"id":"[^"]*","timestamp":"([^"]*)","type":"(user|gemini|error|info(?=","content":"Request cancelled))"(?:,"content":("(?:[^"\\\n]|\\.){0,2000}))?/gm;

/** When the latest turn was cancelled or failed, in seconds since the epoch, if that is how it ended. */
export function cutShort(transcript: string | undefined): { at: number; error?: string } | undefined {
  const [, time, type, content = '"'] = [...tailOf(transcript, TAIL_BYTES).matchAll(RECORD)].at(-1) ?? [];
  if (type !== "error" && type !== "info") return undefined;
  const error = content.slice(1).replace(/\\(.)/g, (_, escaped) => escaped === "n" ? " " : escaped) || "an error";
  return { at: Date.parse(time!) / 1000, error: type === "error" ? error : undefined };
}
