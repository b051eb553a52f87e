import { parseOrNull } from "../../platform/rows.ts";
import { outputOf } from "../../platform/run_program.ts";
import {
  type HeadlessAdapter,
  type HeadlessRun,
  type JobEvent,
  labelOf,
  optionValue,
  rowsAt,
  textAt,
  valueAt,
} from "../../supervisor/jobs/headless.ts";

const SAFE_ROOT = "HERMES_WRITE_SAFE_ROOT";
const REFUSAL = /"error": ?"(BLOCKED|\w+ denied)/;

/** `hermes chat --quiet`. Its one-shot mode, `-z`, is not used, since that approves every command. */
export const adapter: HeadlessAdapter = {
  plan: ({ program, clientArgs, env, worktree, conversationId, folder }) => ({
    command: [
      ...[program, "chat", "--quiet", "--query", pointerTo(folder)],
      ...conversationId ? ["--resume", conversationId] : [],
      ...clientArgs,
    ],
    env: worktree ? { [SAFE_ROOT]: [worktree, env(SAFE_ROOT) ?? []].flat().join(":") } : undefined,
  }),
  recall,
};

/** Hermes takes a prompt only as an argument, which has a limit of size and shows in `ps`. */
function pointerTo(folder: string): string {
  return `Your user's new message is in the file ${folder}/prompt. Read all of it now, and do what it says.`;
}

/** Its output mixes the answer with previews of edits, and names no tool call. */
function recall({ program, folder, clientArgs }: HeadlessRun, stderr: string): JobEvent[] {
  const id = [...stderr.matchAll(/^session_id: (\w\S*)$/gm)].at(-1)?.[1];
  if (!id) return [];
  const profile = optionValue(clientArgs, "-p", "--profile");
  const args = [...profile ? ["--profile", profile] : [], "sessions", "export", "--session-id", id, "-"];
  const messages = rowsAt(parseOrNull(outputOf(program, { args }) ?? ""), "messages");
  const start = messages.findLastIndex((message) =>
    message.role === "user" && textAt(message, "content").includes(pointerTo(folder))
  );
  const events = messages.slice(start + 1).flatMap((message): JobEvent[] => {
    const text = textAt(message, "content");
    if (message.role === "tool" && REFUSAL.test(text)) {
      return [{ type: "refused", id: textAt(message, "tool_call_id") }];
    }
    if (message.role !== "assistant") return [];
    const calls = rowsAt(message, "tool_calls").map((call): JobEvent => ({
      type: "tool",
      id: textAt(call, "id"),
      label: labelOf(textAt(call, "function.name"), valueAt(call, "function.arguments")),
    }));
    return [{ type: "text", text }, ...calls];
  });
  return [{ type: "conversation", id }, ...events];
}
