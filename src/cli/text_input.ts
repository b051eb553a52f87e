import { MAX_BODY_BYTES, oversizeBody } from "../store/bodies.ts";
import { BadCombination, UserError } from "../util/errors.ts";
import { DELIMITER, isCutAtDelimiter } from "../util/text_form.ts";
import { note, readStdin } from "./streams.ts";

/** The option of every command whose last operands are free text. */
export const STDIN_FLAG = {
  stdin: { help: "Read the text from standard input, byte for byte; - for the text drops a final newline" },
} as const;

/** Why a command line may have lost its end. */
export const COMMENT_HINT = "A shell takes an unquoted # for the start of a comment, so put such a word in quotes";

const NOT_READ = "note: standard input was not read: a lone - for the text reads it";

// Long enough for `echo` or a here-document, which are there before c2c has started.
const STDIN_GLANCE_MS = 200;
// An agent's shell may hold an empty stdin open for ever, so a text that was not announced with `-` must start soon.
const STDIN_TIMEOUT_MS = 3000;

/**
 * The text that a command line gives: its words, or its standard input for `-`, `--stdin` or no words. It is empty if
 * there is none. A command whose text `isOptional` takes only input that is already waiting.
 */
export async function textFrom(
  flags: { stdin: boolean; "--"?: readonly string[] },
  words: readonly string[],
  { isOptional = false }: { isOptional?: boolean } = {},
): Promise<string> {
  // Plugins put a body after `--`, where the OCaml c2c promises that it is data.
  const isDash = words.length === 1 && words[0] === "-" && !flags["--"]?.length;
  if (flags.stdin && words.length > 0 && !isDash) {
    throw new BadCombination("Give the message as arguments or with --stdin, not both");
  }
  if (flags.stdin) return await readText();
  if (isDash) return await textOrStdin("-");
  if (words.length === 0) return await pipedText(isOptional);
  // With plain words stdin is left alone, since it may be the list that a shell's loop is reading.
  if (words.includes("-")) await refuseUnreadInput();
  return words.join(" ");
}

/** An option's text, which for `-` is standard input without the newline that `echo` or a here-document adds. */
export async function textOrStdin<Text extends string | undefined>(text: Text): Promise<Text | string> {
  return text === "-" ? withoutFinalNewline(await readText()) : text;
}

async function pipedText(isOptional: boolean): Promise<string> {
  const start = await firstByte(isOptional ? STDIN_GLANCE_MS : STDIN_TIMEOUT_MS);
  if (start instanceof Uint8Array) return withoutFinalNewline(await readText(start));
  if (start === "open" && isOptional) note(NOT_READ);
  else if (start === "open") {
    throw new BadCombination(
      `The text is missing, and none came on standard input in ${STDIN_TIMEOUT_MS / 1000} seconds: give it in ` +
        "quotes, or give - in its place to wait for a slow pipe",
    );
  }
  return "";
}

function withoutFinalNewline(input: string): string {
  if (isCutAtDelimiter(input)) {
    throw new UserError(
      `A line ${DELIMITER} in the text has ended it early, so nothing was sent: use another delimiter`,
    );
  }
  return input.replace(/\r?\n$/, "");
}

async function readText(start?: Uint8Array): Promise<string> {
  if (Deno.stdin.isTerminal()) note("Type the text, then press Ctrl-D on a new line.");
  const bytes = await readStdin(MAX_BODY_BYTES, start);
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
export async function refuseUnreadInput(): Promise<void> {
  const found = await firstByte(STDIN_GLANCE_MS);
  if (found === "open") note(NOT_READ);
  else if (found !== "none") {
    throw new BadCombination(
      "Standard input holds text that would be lost: give a lone - for the text, with no -- before it, or add </dev/null",
    );
  }
}

/** Reads one byte of piped input. It is `open` if neither that nor its end comes in time. */
async function firstByte(timeoutMs: number): Promise<Uint8Array | "none" | "open"> {
  if (Deno.stdin.isTerminal()) return "none";
  const byte = new Uint8Array(1), timeout = Promise.withResolvers<"open">();
  const timer = setTimeout(timeout.resolve, timeoutMs, "open");
  const found = await Promise.race([Deno.stdin.read(byte).catch(() => null), timeout.promise]);
  clearTimeout(timer);
  return found === "open" ? found : found === null ? "none" : byte;
}
