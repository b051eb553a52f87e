import type { Process } from "../platform/processes.ts";

const GIVES_A_FIRST_PROMPT = /^(-i|--(prompt-)?interactive)(=|$)/;

/**
 * Whether a client was given one of these options, before any first prompt for its terminal interface. `ps` does not
 * show where that prompt ends, and its words, as in "run mkdir -p out", are no options.
 */
export function isStartedWith(process: Process | undefined, option: RegExp): boolean {
  const first = process?.words.find((word) => option.test(word) || GIVES_A_FIRST_PROMPT.test(word));
  return first !== undefined && option.test(first);
}
