import type { Row } from "../../platform/rows.ts";
import {
  hasOption,
  type HeadlessAdapter,
  type JobEvent,
  labelOf,
  textAt,
  valueAt,
} from "../../supervisor/jobs/headless.ts";
import { requirePlugin, withoutHub } from "./files.ts";

const REFUSAL = /requires approval|is disabled by policy/;

/** `cline --json`. The plugin keeps the conversation for a follow-up, and keeps edits within the worktree. */
export const adapter: HeadlessAdapter = {
  plan(run) {
    const { program, clientArgs, folder, worktree } = run;
    requirePlugin(run);
    return {
      command: [
        ...[program, "--json", ...withoutHub(run, clientArgs)],
        // Given a prompt and no mode, it would choose the one for benchmarks.
        ...hasOption(clientArgs, "--plan", "-p", "--yolo", "-y") ? [] : ["--act"],
        ...clientArgs,
        // With --json it reads its input only after a prompt, which must have a blank.
        "Your task:",
      ],
      env: { C2C_CLINE_HISTORY: `${folder}/history`, ...worktree && { C2C_CLINE_EDITS: worktree } },
    };
  },
  translate,
};

function translate(row: Row): JobEvent[] {
  if (row.type === "error") return [{ type: "error", message: textAt(row, "message") }];
  if (row.type === "run_result" && row.finishReason !== "completed") {
    return [{ type: "error", message: textAt(row, "text") || textAt(row, "finishReason") }];
  }
  if (row.type !== "agent_event" || valueAt(row, "event.parentAgentId")) return [];
  const id = textAt(row, "event.toolCallId");
  switch (`${textAt(row, "event.type")} ${textAt(row, "event.contentType")}`.trim()) {
    case "iteration_start":
      return [{ type: "conversation", id: textAt(row, "event.conversationId") }];
    case "content_end text":
      return [{ type: "text", text: textAt(row, "event.text") }];
    case "content_start tool": {
      const commands = valueAt(row, "event.input.commands");
      const input = commands ? { command: [commands].flat().join("; ") } : valueAt(row, "event.input");
      return [{ type: "tool", id, label: labelOf(textAt(row, "event.toolName"), input) }];
    }
    case "content_end tool":
      return REFUSAL.test(textAt(row, "event.output.error")) ? [{ type: "refused", id }] : [];
    default:
      return [];
  }
}
