// The stream of JSON lines that Claude Code prints, and that other clients imitate.
import type { Row } from "../../platform/rows.ts";
import { type JobEvent, labelOf, rowsAt, textAt, valueAt } from "./headless.ts";

/** Reads one line. `refusal` matches the failed result of a tool call that was not allowed. */
export function translateMessages(row: Row, refusal: RegExp): JobEvent[] {
  const blocks = rowsAt(row, "message.content");
  switch (row.type) {
    case "system":
      if (row.subtype === "permission_denied") return [{ type: "refused", id: textAt(row, "tool_use_id") }];
      return row.subtype === "init" ? [{ type: "conversation", id: textAt(row, "session_id") }] : [];
    case "assistant":
      return blocks.flatMap((block): JobEvent[] => {
        if (block.type === "tool_use") {
          return [{ type: "tool", id: textAt(block, "id"), label: labelOf(textAt(block, "name"), block.input) }];
        }
        const isOwnText = block.type === "text" && !row.parent_tool_use_id && !row.error;
        return isOwnText ? [{ type: "text", text: textAt(block, "text") }] : [];
      });
    case "user":
      return blocks.filter((block) => block.is_error && refusal.test(JSON.stringify(block.content)))
        .map((block) => ({ type: "refused", id: textAt(block, "tool_use_id") }));
    case "result": {
      const denials = rowsAt(row, "permission_denials").map((denial): JobEvent => ({
        type: "refused",
        id: textAt(denial, "tool_use_id"),
        label: labelOf(textAt(denial, "tool_name"), denial.tool_input),
      }));
      const text = textAt(row, "result");
      if (!row.is_error) return text ? [...denials, { type: "text", text }] : denials;
      const message = text || [valueAt(row, "errors") ?? []].flat().join("\n") || textAt(row, "subtype");
      return [...denials, { type: "error", message }];
    }
    default:
      return [];
  }
}

/**
 * A job's worktree and all below it, as a pattern in a permission rule. No escape gets a comma or a parenthesis through
 * the clients' options, so a wildcard stands for those. It still matches no other folder, since it ends in the job's id.
 */
export function patternBelow(worktree: string): string {
  return `${worktree.replace(/[\\*?[\](){},\s]+/g, "*")}/**`;
}
