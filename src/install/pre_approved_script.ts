import { PRE_APPROVED_COMMANDS } from "./pre_approved.ts";

// The part of a word that a shell takes literally. A `#` is left out, since a comment could hide an opening quote.
// So is a backslash before a closing quote, which fish takes for an escape.
const LITERAL = String.raw`[\w@%+:,./=-]|\\'|'[^']*(?<!\\)'|"[^"$\\!${"`"}]*"`;
const SCRIPT = new RegExp(String.raw`^c2c((?: (?:${LITERAL})+)+)(?: <<'(\w+)'\n([^]*))?$`);
// A shell drops some control characters, and could then find the delimiter in a line that does not hold it.
// deno-lint-ignore no-control-regex
const CONTROL = /[\0-\x08\x0b-\x1f\x7f]/;

/**
 * Whether a shell script is one of these commands with literal arguments, and at most a quoted here-document. It is for
 * a hook that approves commands where a client's own rules cannot.
 */
export function isPreApprovedScript(script: string, commands: readonly string[] = PRE_APPROVED_COMMANDS): boolean {
  const [, words, delimiter, document] = SCRIPT.exec(script.replace(/\n$/, "")) ?? [];
  if (!commands.some((command) => `${words} `.startsWith(` ${command} `))) return false;
  const lines = document?.split("\n");
  return !CONTROL.test(script) && (!lines || lines.indexOf(delimiter!) === lines.length - 1);
}
