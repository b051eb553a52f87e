import type { HeadlessAdapter } from "../../supervisor/jobs/headless.ts";
import { patternBelow, translateMessages } from "../../supervisor/jobs/messages_stream.ts";

const REFUSAL = /denied by your permission settings|Permission to use .* has been denied/;

/** `claude -p`. */
export const adapter: HeadlessAdapter = {
  plan: ({ program, clientArgs, worktree, conversationId }) => ({
    command: [
      ...[program, "-p", "--output-format", "stream-json", "--verbose"],
      // `acceptEdits` would replace the user's own mode, and open their additional directories to edits too.
      ...worktree ? [`--allowedTools=Edit(/${patternBelow(worktree)})`, `--add-dir=${worktree}`] : [],
      ...conversationId ? ["--resume", conversationId] : [],
      ...clientArgs,
    ],
  }),
  translate: (row) => translateMessages(row, REFUSAL),
};
