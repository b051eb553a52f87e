import arg from "arg";
import { messageOf, UsageError } from "../util/errors.ts";
import { quoted } from "../util/names.ts";
import { type Command, COMMON_FLAGS, type Flags } from "./command.ts";

/** A command line, taken apart. */
export interface Parsed {
  /** By their long names. `--` holds the words that followed it. */
  flags: Record<string, boolean | string | string[] | undefined>;
  operands: string[];
}

const TIME_VALUES = ["DURATION", "SECONDS", "WHEN"];
const OPTION = /^--?[a-z][\w-]*(=|$)/i;
// Put before a word that `arg` must not take for an option. No real argument can hold it.
const LITERAL = "\0";
// As a lone operand, a number, a duration, a message's id or a room is not the alias that the command would take it for.
const NO_ALIAS = /^(\d+[a-z]{0,3}|[\da-f]{8}(-[\da-f-]+)?|#.*)$/;

/** Parses the words after a command's name. Options may stand anywhere before `--`. */
export async function parseArguments(
  command: Command,
  { name, words }: { name: string; words: readonly string[] },
): Promise<Parsed> {
  const declared: Flags = { ...COMMON_FLAGS, ...command.flags };
  const refuse = (problem: string): UsageError => new UsageError(`${problem}. See \`c2c ${name} --help\``);
  const takesText = /MESSAGE|TEXT|REASON/.test(command.operands ?? "");

  let parsed = await parseOptions(words, { declared, takesText });
  if (typeof parsed === "string") {
    const { guessedFlags, placeGuesses } = await import("./guesses.ts");
    parsed = await parseOptions(words, { declared: { ...guessedFlags(command), ...declared }, takesText });
    if (typeof parsed === "string") {
      throw refuse((await import("./advice.ts")).optionProblem(parsed, command, declared));
    }
    const problem = placeGuesses(command, parsed);
    if (problem) throw refuse(problem);
  }
  const { flags, operands } = parsed, { loneOperand } = command;
  if (loneOperand && operands.length === 1 && flags[loneOperand] === undefined && !NO_ALIAS.test(operands[0]!)) {
    flags[loneOperand] = operands.pop();
  }
  const expected = command.operands?.split(" ") ?? [];
  const missing = expected.filter((word) => !word.startsWith("["))[operands.length];
  if (missing && !flags.help) throw refuse((await import("./advice.ts")).missingOperand(name, missing));
  if (operands.length > expected.length && !command.operands?.includes("...")) {
    throw refuse((await import("./advice.ts")).surplusOperand(name, operands[expected.length]!));
  }
  return parsed;
}

/** What a command line is read by. */
interface Grammar {
  declared: Flags;
  /** Its last operands are free text. */
  takesText: boolean;
}

/** Takes the options out of some words, or says why that fails. */
async function parseOptions(words: readonly string[], grammar: Grammar): Promise<Parsed | string> {
  const spec: arg.Spec = {}, literal = (word: string): string => word[0] === LITERAL ? word.slice(1) : word;
  for (const [long, flag] of Object.entries(grammar.declared)) {
    spec[`--${long}`] = flag.repeats ? [literal] : flag.value ? literal : Boolean;
    for (const spelling of flag.also ?? []) spec[spelling] = `--${long}`;
  }
  const argv = words.some((word) => word.startsWith("-")) ? await normalized(words, grammar) : [...words];
  let given: arg.Result<arg.Spec>;
  try {
    given = arg(spec, { argv });
  } catch (error) {
    return messageOf(error);
  }
  const flags: Parsed["flags"] = Object.fromEntries(
    Object.entries(grammar.declared).map(([long, flag]) => [
      long,
      given[`--${long}`] ?? (flag.repeats ? [] : flag.value ? undefined : false),
    ]),
  );
  if (words.includes("--")) flags["--"] = words.slice(words.indexOf("--") + 1);
  return { flags, operands: given._.map(literal) };
}

/**
 * Prepares words for `arg`, which would take a text such as "- one" for options, cut `--option=value` at a newline, and
 * leave the end of `--expires 10 minutes` to join the message.
 */
async function normalized(given: readonly string[], { declared, takesText }: Grammar): Promise<string[]> {
  const words = [...given];
  let kind: string | undefined;
  for (let at = 0; at < words.length && words[at] !== "--"; at++) {
    const word = words[at]!, isText = takesText || kind === "TEXT";
    kind = undefined;
    if (!word.startsWith("-")) continue;
    if (!OPTION.test(word)) {
      if (isText) words[at] = LITERAL + word;
      continue;
    }
    const [option = "", attached] = word.split(/=(.*)/s, 2);
    kind = (declared[option.slice(2)] ?? Object.values(declared).find(({ also }) => also?.includes(option)))?.value;
    const isTime = TIME_VALUES.includes(kind!);
    if (kind && attached !== undefined) words.splice(at, 1, option, isTime ? attached : LITERAL + attached);
    // Another program's option is a value here.
    else if (kind === "ARG" && at + 1 < words.length) words[++at] = LITERAL + words[at];
    if (!isTime) continue;
    const count = (await import("../util/moment.ts")).wordsOfTime(words.slice(++at), { isDuration: kind !== "WHEN" });
    if (count > 1) words.splice(at, count, words.slice(at, at + count).join(" "));
  }
  return words;
}

/** Reads an option that counts something. */
export function parseCount(option: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new UsageError(`Cannot use ${quoted(text)} for ${option}: give a whole number, 0 or more`);
}
