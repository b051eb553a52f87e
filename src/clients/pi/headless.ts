import type { Row } from "../../platform/rows.ts";
import { type HeadlessAdapter, type JobEvent, labelOf, rowsAt, textAt } from "../../supervisor/jobs/headless.ts";

/** `pi -p`. pi has no permissions, with a terminal or without, and exits 0 even when its model has failed. */
export const adapter: HeadlessAdapter = {
  plan: ({ program, clientArgs, conversationId }) => ({
    command: [program, "-p", "--mode", "json", ...conversationId ? ["--session", conversationId] : [], ...clientArgs],
  }),
  translate,
};

function translate(row: Row): JobEvent[] {
  if (row.type === "session") return [{ type: "conversation", id: textAt(row, "id") }];
  if (row.type === "tool_execution_start") {
    return [{ type: "tool", id: textAt(row, "toolCallId"), label: labelOf(textAt(row, "toolName"), row.args) }];
  }
  if (row.type !== "message_end" || textAt(row, "message.role") !== "assistant") return [];
  const stopReason = textAt(row, "message.stopReason");
  if (["error", "aborted"].includes(stopReason)) {
    return [{ type: "error", message: textAt(row, "message.errorMessage") || stopReason }];
  }
  return [{ type: "text", text: rowsAt(row, "message.content").map((block) => textAt(block, "text")).join("") }];
}
