import { MAX_BODY_BYTES, oversizeBody } from "../broker/bodies.ts";
import { BadCombination, Refusal } from "../errors.ts";
import type { LetterInput } from "../operations/drafting.ts";
import type { FlagValues } from "./command.ts";
import { note, readStdin } from "./streams.ts";

/** The options of every command that sends. */
export const LETTER_FLAGS = {
  from: { value: "ALIAS", also: ["-F"], help: "Your own alias, checked against your session" },
  stdin: { help: "Read the message from standard input, byte for byte" },
  note: { help: "For information only: it waits for the recipient's next turn" },
  deferrable: { help: "The same as --note" },
  "reply-to": { value: "ID", help: "The message that this answers" },
  key: { value: "KEY", help: "Makes a retry safe: the same key twice is one message" },
  fail: { help: "Tag it as a failure" },
  blocking: { help: "Tag it as blocking" },
  urgent: { help: "Tag it as urgent" },
  "no-warn-substitution": { help: "No hint about $(...) or backticks in the message" },
} as const;

/** The message that a command line describes. */
export async function letterFrom(
  flags: FlagValues<typeof LETTER_FLAGS>,
  words: readonly string[],
): Promise<LetterInput> {
  const tags = (["fail", "blocking", "urgent"] as const).filter((tag) => flags[tag]);
  if (tags.length > 1) throw new BadCombination("Give only one of --fail, --blocking and --urgent");
  const content = await textFrom(flags, words);
  if (!flags.stdin && words.length === 0) throw new BadCombination("The message is missing: give its text, or --stdin");
  if (!flags.stdin && !flags["no-warn-substitution"] && /\$\(|`/.test(content)) {
    note("hint: $(...) and backticks are sent as text, with no substitution; --stdin keeps a shell away from them");
  }
  const { from: from_alias, note: isNote, deferrable, "reply-to": reply_to, key } = flags;
  return { content, from_alias, tag: tags[0], note: isNote, deferrable, reply_to, key };
}

/** The text that a command line gives, as words or on its standard input. */
export async function textFrom(flags: { stdin: boolean }, words: readonly string[]): Promise<string> {
  if (!flags.stdin) return words.join(" ");
  if (words.length > 0) throw new BadCombination("Give the message as arguments or with --stdin, not both");
  const bytes = await readStdin(MAX_BODY_BYTES);
  if (!bytes) throw oversizeBody();
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch (cause) {
    throw new Refusal("The message is not UTF-8 text: convert it, or send the path of the file", { cause });
  }
}
