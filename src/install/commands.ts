// Recognises the commands that a c2c writes into hooks and server entries. Each pattern covers the whole command, so
// one of the user's that calls c2c among other things, or merely has c2c in its name, is never taken for c2c's.
import { basename } from "../util/paths.ts";

/** The source of a pattern for one shell word, with no operator or command substitution in it. */
export const SHELL_WORD = String.raw`(?:[^\s'"\\;&|<>()${"`"}]|\\['\\]|'[^']*'|"[^"(${"`"}]*")+`;

const SETTING = String.raw`'?C2C_\w+=`;
const HOOK = new RegExp(
  `^(?:export(?: (?=${SETTING})${SHELL_WORD})+; )?(?:exec )?(?:env )?(?:(?=${SETTING})${SHELL_WORD} )*` +
    `((?:${SHELL_WORD} )+?)hook((?: [\\w-]+){0,2})$`,
);
const LONGEST_COMMAND = 8192;

/** A hook's command line, or "" if it has none. */
export function commandOf(handler: unknown): string {
  const { command, args = [] } = { ...handler as { command?: unknown; args?: unknown } };
  const line = typeof command === "string" ? [command, args].flat().join(" ") : "";
  return line.length > LONGEST_COMMAND ? "" : line;
}

/** The words after `hook`, if a command does nothing but run `c2c hook`. */
export function hookArguments(command: string): string[] | undefined {
  const [, program, rest = ""] = HOOK.exec(command) ?? [];
  const words = program?.match(new RegExp(SHELL_WORD, "g"))?.map(unquoted);
  return words && startsC2c(words) ? rest.split(" ").slice(1) : undefined;
}

/** Whether a hook does nothing but run `c2c hook CLIENT`. */
export function isHookOf(client: string): (handler: unknown) => boolean {
  return (handler) => hookArguments(commandOf(handler))?.[0] === client;
}

/** Whether a command is one word, the path of a program that `name` matches. */
export function isProgramNamed(command: string, name: RegExp): boolean {
  return new RegExp(`^${SHELL_WORD}$`).test(command) && name.test(unquoted(command));
}

/** Whether some words start a c2c, and no more: its program, or Deno on its source. */
export function startsC2c([program = "", ...args]: string[]): boolean {
  if (args.length === 0) return /^c2c(\.exe)?$/.test(basename(program));
  const [run, config] = args;
  return basename(program) === "deno" && run === "run" && config?.startsWith("--config=") === true &&
    args.at(-1)!.endsWith("/main.ts");
}

/** What a shell makes of one {@link SHELL_WORD}. */
export function unquoted(word: string): string {
  return word.replace(/\\(['\\])|'([^']*)'|"([^"]*)"/g, "$1$2$3");
}
