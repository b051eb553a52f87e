import type { Row } from "../../platform/rows.ts";
import { type HeadlessAdapter, type JobEvent, labelOf, textAt, valueAt } from "../../supervisor/jobs/headless.ts";

const REFUSAL = /^The user (rejected permission|has specified a rule)/;

/** `opencode run`. It edits its project unasked, and an option that allowed more would override the user's rules. */
export const adapter: HeadlessAdapter = {
  plan: ({ program, clientArgs, conversationId }) => ({
    command: [
      program,
      "run",
      "--format",
      "json",
      ...conversationId ? ["--session", conversationId] : [],
      ...clientArgs,
    ],
  }),
  translate: (row) => [{ type: "conversation", id: textAt(row, "sessionID") }, ...eventsOf(row)],
  stopsAtRefusal: true,
};

function eventsOf(row: Row): JobEvent[] {
  switch (row.type) {
    case "text":
      return [{ type: "text", text: textAt(row, "part.text") }];
    case "error":
      return [{ type: "error", message: textAt(row, "error.data.message") || textAt(row, "error.name") }];
    case "tool_use": {
      const id = textAt(row, "part.callID"),
        label = labelOf(textAt(row, "part.tool"), valueAt(row, "part.state.input"));
      const call = { type: "tool", id, label } as const;
      return REFUSAL.test(textAt(row, "part.state.error")) ? [call, { type: "refused", id }] : [call];
    }
    default:
      return [];
  }
}
