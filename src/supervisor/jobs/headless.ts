// What a client implements so that it can run jobs.
import type { Env } from "../../platform/env.ts";
import { isRow, parseOrNull, type Row } from "../../platform/rows.ts";

/** One run of a client with no terminal. The prompt is on its standard input. */
export interface HeadlessRun {
  program: string;
  /** The options that the job's parent gave for the client. */
  clientArgs: readonly string[];
  env: Env;
  cwd: string;
  /** The folder from which the job was started. It differs from `cwd` for a job with a worktree. */
  origin: string;
  /** The job's own worktree, which it may edit. */
  worktree?: string;
  /** The conversation to continue. */
  conversationId?: string;
  /** The job's own files, among them `prompt`. */
  folder: string;
}

/** How to start a client. */
export interface HeadlessPlan {
  command: string[];
  env?: Record<string, string>;
  /** Files to write into the job's folder first, by their names. */
  files?: Record<string, string>;
}

/** Something that a client has reported. */
export type JobEvent =
  | { type: "conversation"; id: string }
  /** With `isPart` it continues the text before it. */
  | { type: "text"; text: string; isPart?: boolean }
  | { type: "tool"; id: string; label: string }
  | { type: "refused"; id: string; label?: string }
  | { type: "error"; message: string };

/** A client's headless mode. */
export interface HeadlessAdapter {
  /**
   * Gives a job no more than the client does unasked at a terminal, and the right to edit its worktree. It throws a
   * `UserError` for a run that cannot work, and changes nothing.
   */
  plan(run: HeadlessRun): HeadlessPlan;
  /** Reads one line of structured output. Without this, all output is plain text. */
  translate?(row: Row): JobEvent[];
  /** What the output left out, from the client's own records, once it has ended. */
  recall?(run: HeadlessRun, stderr: string): JobEvent[];
  /** It ends its turn when a tool call is refused, so it has to be told to go on. */
  stopsAtRefusal?: boolean;
}

const SUBJECT_FIELDS = ["command", "cmd", "file_path", "filePath", "path", "target_file", "url", "pattern", "query"];

/** The value at a path of keys in another program's JSON, if there is one. */
export function valueAt(value: unknown, path: string): unknown {
  return path.split(".").reduce((found, key) => isRow(found) ? found[key] : undefined, value);
}

/** The text at a path of keys, or "". */
export function textAt(value: unknown, path: string): string {
  const found = valueAt(value, path);
  return typeof found === "string" ? found : "";
}

/** The objects of the list at a path of keys. */
export function rowsAt(value: unknown, path: string): Row[] {
  const found = valueAt(value, path);
  return Array.isArray(found) ? found.filter(isRow) : [];
}

/** A tool call in a few words, such as `Bash: npm test`. Its input may be given as JSON text. */
export function labelOf(tool: string, input: unknown): string {
  const fields = typeof input === "string" ? parseOrNull(input) : input;
  const subject = SUBJECT_FIELDS.map((field) => textAt(fields, field)).find(Boolean);
  return subject ? `${tool}: ${subject}` : tool;
}

/** Whether some client options include one of these, with or without a value. */
export function hasOption(args: readonly string[], ...names: string[]): boolean {
  return args.some((word) => names.includes(word.split("=")[0]!));
}

/** The value that some client options give to one of these. */
export function optionValue(args: readonly string[], ...names: string[]): string | undefined {
  const words = args.flatMap((word) => word.split(/=(.*)/s, 2)), at = words.findIndex((word) => names.includes(word));
  return at < 0 ? undefined : words[at + 1];
}
