import type { Row } from "../../platform/rows.ts";
import { type HeadlessAdapter, type JobEvent, labelOf, textAt, valueAt } from "../../supervisor/jobs/headless.ts";
import { patternBelow } from "../../supervisor/jobs/messages_stream.ts";

/** `copilot` with its prompt piped in. It refuses whatever it would ask about. */
export const adapter: HeadlessAdapter = {
  plan: ({ program, clientArgs, worktree, cwd, conversationId }) => ({
    command: [
      ...[program, "--output-format=json", "--no-ask-user"],
      ...worktree ? [`--allow-tool=write(${patternBelow(worktree)})`] : [],
      ...worktree && worktree !== cwd ? [`--add-dir=${worktree}`] : [],
      ...conversationId ? [`--resume=${conversationId}`] : [],
      ...clientArgs,
    ],
  }),
  translate,
};

function translate(row: Row): JobEvent[] {
  const id = textAt(row, "data.toolCallId");
  switch (row.type) {
    case "assistant.message": {
      const text = textAt(row, "data.content");
      return text && !row.agentId ? [{ type: "text", text }] : [];
    }
    case "tool.execution_start":
      return [{ type: "tool", id, label: labelOf(textAt(row, "data.toolName"), valueAt(row, "data.arguments")) }];
    case "tool.execution_complete":
      return textAt(row, "data.error.code") === "denied" ? [{ type: "refused", id }] : [];
    case "session.error":
      return row.agentId ? [] : [{ type: "error", message: textAt(row, "data.message") }];
    case "result":
      return [{ type: "conversation", id: textAt(row, "sessionId") }];
    default:
      return [];
  }
}
