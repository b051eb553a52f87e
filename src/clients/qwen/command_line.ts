const RUNS_WITHOUT_TERMINAL = /^(-p|-o|--(prompt|output-format|input-format|acp))(=|$)/;

/** Whether a Qwen Code that was started with these words has no terminal interface. */
export function isHeadless(words: readonly string[]): boolean {
  // A first argument that is no option is a prompt to answer once.
  const first = words[words.findIndex((word) => word.endsWith("/cli.js")) + 1];
  const hasBarePrompt = first !== undefined && first !== words[0] && !first.startsWith("-");
  return words.some((word) => RUNS_WITHOUT_TERMINAL.test(word)) ||
    (hasBarePrompt && !words.some((word) => /^(-i|--prompt-interactive)(=|$)/.test(word)));
}
