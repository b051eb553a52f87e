import { relative } from "node:path";
import { hasOption, type HeadlessAdapter } from "../../supervisor/jobs/headless.ts";
import { patternBelow, translateMessages } from "../../supervisor/jobs/messages_stream.ts";

const REFUSAL = /permission was declined|denied by permission rules/;

/** `qwen` with its prompt piped in. */
export const adapter: HeadlessAdapter = {
  plan({ program, clientArgs, worktree, cwd, conversationId }) {
    // With no terminal, a tool is withheld unless a rule names it. The shell stays so, since no rule for it is narrow.
    const edits = worktree ? ["edit", "write_file"].map((tool) => `${tool}(/${patternBelow(worktree)})`) : [];
    const command = [
      ...[program, "--output-format=stream-json"],
      // In the usual mode, `auto`, a model may approve any call of a tool that is offered.
      ...hasOption(clientArgs, "--approval-mode", "--yolo", "-y") ? [] : ["--approval-mode=default"],
      ...edits.map((rule) => `--allowed-tools=${rule}`),
      ...worktree && worktree !== cwd ? [`--include-directories=${relative(cwd, worktree)}`] : [],
      ...conversationId ? [`--resume=${conversationId}`] : [],
      ...clientArgs,
    ];
    return { command };
  },
  translate: (row) => translateMessages(row, REFUSAL),
};
