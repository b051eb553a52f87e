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

/** Parses the words after a command's name. Options may stand anywhere before `--`. */
export async function parseArguments(
  command: Command,
  { name, words }: { name: string; words: readonly string[] },
): Promise<Parsed> {
  const declared: Flags = { ...COMMON_FLAGS, ...command.flags };
  const spec: arg.Spec = {};
  for (const [long, flag] of Object.entries(declared)) {
    spec[`--${long}`] = flag.repeats ? [String] : flag.value ? String : Boolean;
    for (const spelling of flag.also ?? []) spec[spelling] = `--${long}`;
  }
  const refuse = (problem: string): UsageError => new UsageError(`${problem}. See \`c2c ${name} --help\``);

  const argv = await withTimesJoined(words, declared);
  let given: arg.Result<arg.Spec>;
  try {
    given = arg(spec, { argv });
  } catch (error) {
    const hint = command.operands?.includes("MESSAGE") ? "; text that starts with a dash goes after --" : "";
    const [, unknown] = /^unknown or unexpected option: (--.+)/.exec(messageOf(error)) ?? [];
    const guess = unknown && (await import("./help.ts")).nearestOption(unknown, declared);
    throw refuse(`${messageOf(error).slice(0, 120)}${guess ? ` (did you mean ${guess}?)` : ""}${hint}`);
  }
  const flags: Parsed["flags"] = Object.fromEntries(
    Object.entries(declared).map(([long, flag]) => [
      long,
      given[`--${long}`] ?? (flag.repeats ? [] : flag.value ? undefined : false),
    ]),
  );
  if (words.includes("--")) flags["--"] = words.slice(words.indexOf("--") + 1);
  const operands = given._;
  const expected = command.operands?.split(" ") ?? [];
  const missing = expected.filter((word) => !word.startsWith("["))[operands.length];
  if (missing && !flags.help) throw refuse(`${missing} is missing`);
  if (operands.length > expected.length && !command.operands?.includes("...")) {
    throw refuse(`There is no place for the argument ${quoted(operands[expected.length]!)}`);
  }
  return { flags, operands };
}

/** Makes one word of an option's time, such as `--expires 10 minutes`, whose end would otherwise join the message. */
async function withTimesJoined(given: readonly string[], declared: Flags): Promise<string[]> {
  const kinds = new Map(
    Object.entries(declared).flatMap(([long, { value, also = [] }]) =>
      [`--${long}`, ...also].map((name) => [name, value])
    ),
  );
  const words = [...given];
  for (let at = 0; at < words.length && words[at] !== "--"; at++) {
    const [option, attached] = words[at]!.split(/=(.*)/s, 2);
    const kind = kinds.get(option!);
    if (!TIME_VALUES.includes(kind!)) continue;
    if (attached !== undefined) words.splice(at, 1, option!, attached);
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
