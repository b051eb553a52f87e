import type { MessageInput } from "../delivery/dispatch.ts";
import { BadCombination } from "../util/errors.ts";
import type { FlagValues } from "./command.ts";
import { note } from "./streams.ts";
import { COMMENT_HINT, STDIN_FLAG, textFrom } from "./text_input.ts";

/** The options of every command that sends. */
export const MESSAGE_FLAGS = {
  from: { value: "ALIAS", also: ["-F"], help: "Your own alias, checked against your session" },
  ...STDIN_FLAG,
  note: { help: "For information only: it waits for the recipient's next turn" },
  deferrable: { help: "The same as --note" },
  "reply-to": { value: "ID", help: "The message that this answers" },
  replaces: { value: "ID", help: "Retract this earlier message of yours" },
  expires: { value: "DURATION", help: "Drop it if it is unread after this long" },
  key: { value: "KEY", help: "Makes a retry safe: the same key twice is one message" },
  fail: { help: "Tag it as a failure" },
  blocking: { help: "Tag it as blocking" },
  urgent: { help: "Tag it as urgent" },
  "no-warn-substitution": { help: "No hint about $(...) or backticks in the message" },
} as const;

/** The option of the commands with which a script may send. */
export const SCRIPT_FLAG = {
  as: { value: "NAME", help: "Send under this name, from a script that has no session" },
} as const;

/** Refuses `@ann @bob TEXT`, which would reach only the first. */
export function refuseSecondRecipient(name: string, [to, next, ...rest]: readonly string[]): void {
  if (to?.startsWith("@") && rest.length > 0 && /^@[\w.@-]+,?$/.test(next!)) {
    throw new BadCombination(`Join several recipients with commas, and quote the text: \`c2c ${name} A,B 'TEXT'\``);
  }
}

/** The message that a command line describes. */
export async function messageFrom(
  flags: FlagValues<typeof MESSAGE_FLAGS>,
  words: readonly string[],
): Promise<MessageInput> {
  const tags = (["fail", "blocking", "urgent"] as const).filter((tag) => flags[tag]);
  if (tags.length > 1) throw new BadCombination("Give only one of --fail, --blocking and --urgent");
  const content = await textFrom(flags, words);
  if (content === "" && words.length === 0) {
    throw new BadCombination(
      `The message is missing: give its text, or - to read it from standard input. ${COMMENT_HINT}`,
    );
  }
  if (!flags["no-warn-substitution"] && words.some((word) => /\$\(|`/.test(word))) {
    note("hint: $(...) and backticks are sent as text, with no substitution");
  }
  const { from: from_alias, note: isNote, deferrable, "reply-to": reply_to, key, replaces, expires } = flags;
  const expires_sec = expires === undefined ? undefined : (await import("../util/duration.ts")).parseDuration(expires);
  return { content, from_alias, tag: tags[0], note: isNote, deferrable, reply_to, key, replaces, expires_sec };
}
