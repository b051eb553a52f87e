import { type Command, COMMON_FLAGS, type Flags, type Option } from "./command.ts";
import { subcommandsOf, withGroups } from "./groups.ts";
import { allCommands } from "./help.ts";
import type { CommandTable } from "./run.ts";

/** A word that may come next, and what it is. */
export interface Candidate {
  word: string;
  about?: string;
}

/** The words that may come next or, for the shell to find by itself, a kind of path. */
export type Completion = Candidate[] | "files" | "folders";

/** Gives the values that fit a placeholder of the help, such as `ALIAS`, in one command. */
export type Values = (placeholder: string, command: string) => Candidate[];

/** What may stand at the last of `words`, which are what follows `c2c` up to the cursor. */
export async function complete(words: readonly string[], table: CommandTable, values: Values): Promise<Completion> {
  const [current = "", before] = [words.at(-1), words.slice(0, -1)];
  const found = await candidatesAfter(before[0] === "help" ? before.slice(1) : before, { current, table, values });
  return typeof found === "string" ? found : found.filter(({ word }) => word.startsWith(current));
}

async function candidatesAfter(
  [first, ...rest]: readonly string[],
  { current, table, values }: { current: string; table: CommandTable; values: Values },
): Promise<Completion> {
  if (first === undefined) {
    if (current.startsWith("-")) return [{ word: "--help" }, { word: "--version" }];
    const commands = await allCommands({
      files: table.files.filter(({ words }) => words.some((word) => word.startsWith(current))),
    });
    return described(Object.keys(commands).filter((name) => !name.includes(" ")), commands);
  }
  const [head = "", ...words] = [...table.synonyms?.get(first) ?? [first], ...rest];
  const file = table.files.find(({ words }) => words.includes(head));
  if (!file) return [];
  const commands = withGroups((await file.load()).default);
  const { name, operands, awaited, takesOptions } = walk(head, { words, commands });
  const valuesOf = (placeholder: string = ""): Completion => {
    const bare = placeholder.replace(/[[\].]/g, "");
    if (bare === "DIR") return "folders";
    if (["FILE", "PATH", "PROGRAM"].includes(bare)) return "files";
    return bare.split("|").flatMap((part) => /^[a-z]/.test(part) ? { word: part } : values(part, name));
  };

  if (awaited) return valuesOf(awaited.value);
  if (takesOptions && current.startsWith("-")) {
    const [, option] = /^(--[^=]+)=/.exec(current) ?? [];
    if (!option) {
      return Object.entries(flagsOf(commands[name]!)).map(([long, { help }]) => ({ word: `--${long}`, about: help }));
    }
    const found = valuesOf(flagSpelt(option, commands[name]!)?.value);
    return typeof found === "string" ? [] : found.map(({ word, about }) => ({ word: `${option}=${word}`, about }));
  }
  const placeholders = commands[name]!.operands?.split(" ") ?? [];
  const found = valuesOf(placeholders[operands] ?? placeholders.slice(-1).find((last) => last.includes("...")));
  const subcommands = operands === 0 ? described(subcommandsOf(name, commands), commands) : [];
  return typeof found === "string" ? found : [...subcommands, ...found];
}

/** Follows the words to a command, and says how many operands it has and which option still lacks its value. */
function walk(
  name: string,
  { words, commands }: { words: readonly string[]; commands: Record<string, Command> },
): { name: string; operands: number; awaited?: Option; takesOptions: boolean } {
  let operands = 0, takesOptions = true, awaited: Option | undefined;
  for (const word of words) {
    if (awaited) awaited = word === "=" ? awaited : undefined; // bash makes three words of --option=value.
    else if (takesOptions && word === "--") takesOptions = false;
    else if (takesOptions && word.startsWith("-")) {
      const flag = flagSpelt(word, commands[name]!);
      awaited = flag?.value ? flag : undefined;
    } else if (operands === 0 && subcommandsOf(name, commands).includes(`${name} ${word}`)) name += ` ${word}`;
    else operands++;
  }
  return { name, operands, awaited, takesOptions };
}

function flagsOf({ flags }: Command): Flags {
  return { ...flags, ...COMMON_FLAGS };
}

function flagSpelt(word: string, command: Command): Option | undefined {
  return Object.entries(flagsOf(command)).find(([long, { also }]) => word === `--${long}` || also?.includes(word))?.[1];
}

function described(names: readonly string[], commands: Record<string, Command>): Candidate[] {
  return names.map((name) => ({ word: name.slice(name.lastIndexOf(" ") + 1), about: commands[name]!.summary }));
}
