import type { LaunchRequest } from "./launcher.ts";

/** The options by which a client is told which conversation to open. */
export interface ConversationOptions {
  /** Matches any of these options, also in the form `--option=value`. */
  pattern: RegExp;
  /** The options whose value may be the next word. */
  withValue: readonly string[];
}

/** A client's arguments without their choice of conversation, which a restart must not repeat. */
export function withoutChoice(args: readonly string[], { pattern, withValue }: ConversationOptions): string[] {
  const isValue = (word: string, index: number): boolean =>
    !word.startsWith("-") && withValue.includes(args[index - 1] ?? "");
  return args.filter((word, index) => !pattern.test(word) && !isValue(word, index));
}

/**
 * The arguments to run with, and the saved conversation to resume, if any. A conversation that is chosen in new
 * arguments wins, and the saved one wins over arguments that are repeated.
 */
export function resuming(
  { args: given, repeatsArgs }: Pick<LaunchRequest, "args" | "repeatsArgs">,
  { saved, options }: { saved: string | undefined; options: ConversationOptions },
): { args: readonly string[]; conversation: string | undefined } {
  const args = repeatsArgs && saved ? withoutChoice(given, options) : given;
  return { args, conversation: args.some((word) => options.pattern.test(word)) ? undefined : saved };
}
