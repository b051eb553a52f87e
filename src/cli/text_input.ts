import { MAX_BODY_BYTES, oversizeBody } from "../store/bodies.ts";
import { BadCombination, UserError } from "../util/errors.ts";
import { DELIMITER, isCutAtDelimiter } from "../util/text_form.ts";
import { note, readStdin } from "./streams.ts";

/** The option of every command whose last operands are free text. */
export const STDIN_FLAG = {
  stdin: { help: "Read the text from standard input, byte for byte; - for the text drops a final newline" },
} as const;

// Long enough for `echo` or a here-document, which are there before c2c has started.
const STDIN_GLANCE_MS = 200;

/** The text that a command line gives: its words, or its standard input for `-` or `--stdin`. */
export async function textFrom(
  flags: { stdin: boolean; "--"?: readonly string[] },
  words: readonly string[],
): Promise<string> {
  // Plugins put a body after `--`, where the OCaml c2c promises that it is data.
  const isDash = words.length === 1 && words[0] === "-" && !flags["--"]?.length;
  if (flags.stdin && words.length > 0 && !isDash) {
    throw new BadCombination("Give the message as arguments or with --stdin, not both");
  }
  if (flags.stdin) return await readText();
  if (isDash) return await textOrStdin("-");
  // With plain words stdin is left alone, since it may be the list that a shell's loop is reading.
  if (words.length === 0 || words.includes("-")) await refuseUnreadInput();
  return words.join(" ");
}

/** An option's text, which for `-` is standard input without the newline that `echo` or a here-document adds. */
export async function textOrStdin<Text extends string | undefined>(text: Text): Promise<Text | string> {
  if (text !== "-") return text;
  const input = await readText();
  if (isCutAtDelimiter(input)) {
    throw new UserError(
      `A line ${DELIMITER} in the text has ended it early, so nothing was sent: use another delimiter`,
    );
  }
  return input.replace(/\r?\n$/, "");
}

async function readText(): Promise<string> {
  if (Deno.stdin.isTerminal()) note("Type the text, then press Ctrl-D on a new line.");
  const bytes = await readStdin(MAX_BODY_BYTES);
  if (!bytes) throw oversizeBody();
  const text = decode(bytes);
  if (text.trim() === "") throw new BadCombination("The text is empty: nothing came on standard input");
  return text;
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch (cause) {
    throw new UserError("The message is not UTF-8 text: convert it, or send the path of the file", { cause });
  }
}

/** Throws if stdin holds text that would be ignored. It waits only briefly: an agent's shell may hold stdin open. */
async function refuseUnreadInput(): Promise<void> {
  if (Deno.stdin.isTerminal()) return;
  const timeout = Promise.withResolvers<"open">();
  const timer = setTimeout(timeout.resolve, STDIN_GLANCE_MS, "open");
  const found = await Promise.race([Deno.stdin.read(new Uint8Array(1)).catch(() => null), timeout.promise]);
  clearTimeout(timer);
  if (found === "open") note("note: standard input was not read: a lone - for the text reads it");
  else if (found !== null) {
    throw new BadCombination(
      "Standard input holds text that would be lost: give a lone - for the text, with no -- before it, or add </dev/null",
    );
  }
}
