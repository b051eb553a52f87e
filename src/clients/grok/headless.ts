import type { HeadlessAdapter } from "../../supervisor/jobs/headless.ts";
import { patternBelow, translateMessages } from "../../supervisor/jobs/messages_stream.ts";

const REFUSAL = /User cancelled the execution|Denied by permission/i;

/** `grok --prompt-file`. */
export const adapter: HeadlessAdapter = {
  plan: ({ program, clientArgs, worktree, conversationId, folder }) => ({
    command: [
      ...[program, "--prompt-file", `${folder}/prompt`, "--verbatim", "--output-format", "streaming-messages-json"],
      // In a shared leader the job would outlive its cancelling, and lack its own variables.
      "--no-leader",
      ...worktree ? ["--allow", `Edit(${patternBelow(worktree)})`] : [],
      ...conversationId ? ["--resume", conversationId] : [],
      ...clientArgs,
    ],
  }),
  translate: (row) => translateMessages(row, REFUSAL),
  stopsAtRefusal: true,
};
