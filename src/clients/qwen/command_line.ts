import { isStartedWith } from "../../client_api/command_line.ts";
import type { Process } from "../../platform/processes.ts";

const RUNS_WITHOUT_TERMINAL = /^(-p|-o|--(prompt|output-format|input-format|acp))(=|$)/;

/** Whether a Qwen Code has no terminal interface. */
export function isHeadless(process: Process | undefined): boolean {
  const words = process?.words ?? [];
  // A first argument that is no option is a prompt to answer once.
  const first = words[words.findIndex((word) => word.endsWith("/cli.js")) + 1];
  const hasBarePrompt = first !== undefined && first !== words[0] && !first.startsWith("-");
  return isStartedWith(process, RUNS_WITHOUT_TERMINAL) ||
    (hasBarePrompt && !words.some((word) => /^(-i|--prompt-interactive)(=|$)/.test(word)));
}
