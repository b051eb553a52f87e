import { processEnv } from "../platform/env.ts";

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 };

/** A look that text can have on a terminal. */
export type Style = keyof typeof CODES;

/** Whether stdout is a terminal. Only there are tables, relative times and colour used. */
export function isTerminal(): boolean {
  return Deno.stdout.isTerminal();
}

/** Styles text that is already escaped. In a pipe, under `NO_COLOR` and on a dumb terminal it stays as it is. */
export function paint(style: Style | undefined, text: string): string {
  const hasColour = isTerminal() && !Deno.noColor && processEnv("TERM") !== "dumb";
  return style && text && hasColour ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text;
}

/** How many columns the terminal has; no limit in a pipe. */
export function terminalWidth(): number {
  return (isTerminal() && Deno.consoleSize().columns) || Infinity;
}
