/** The options by which a client is told which conversation to open. */
export interface ConversationOptions {
  /** Matches any of them, also with `=value`. */
  pattern: RegExp;
  /** Those whose value may be the next word. */
  withValue: readonly string[];
}

/** A client's arguments without their choice of conversation, which a restart must not repeat. */
export function withoutChoice(args: readonly string[], { pattern, withValue }: ConversationOptions): string[] {
  const isValue = (word: string, index: number): boolean =>
    !word.startsWith("-") && withValue.includes(args[index - 1] ?? "");
  return args.filter((word, index) => !pattern.test(word) && !isValue(word, index));
}
