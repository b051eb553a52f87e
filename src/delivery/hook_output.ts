import type { HookAnswer } from "./client.ts";

/** The output by which a hook of Claude Code, or of a client that follows it, gives text to the model and a line to the person. */
export function addingContext(hookEventName: unknown, { text, glance }: Pick<HookAnswer, "text" | "glance">): string {
  return JSON.stringify({
    systemMessage: glance || undefined,
    hookSpecificOutput: { hookEventName, additionalContext: text },
  });
}
