import type { Stored } from "../../mission/participant.ts";
import { readPrivateText } from "../../mission/private_files.ts";
import { checked } from "../../mission/protocol.ts";
import { currentFolder, resolveIn } from "../../platform/current_folder.ts";
import { UsageError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import type * as v from "../../util/schema.ts";
import { parseCount } from "../parse.ts";
import { textOrStdin } from "../text_input.ts";

/** What nearly every mission command takes. */
export const STATE_FLAG = { state: { value: "DIR", help: "The private folder of this participant or owner" } } as const;

/** For the commands that sign text. */
export const TEXT_FLAG = {
  "text-file": { value: "FILE", help: "The text, in an owner-only file, or - for standard input" },
} as const;

/** The text that {@link TEXT_FLAG} names. */
export async function textIn(flags: { "text-file": string | undefined }): Promise<string> {
  const text = flags["text-file"] === "-" ? await textOrStdin("-") : readPrivateText(pathIn(flags, "text-file"));
  return text.replaceAll("\r\n", "\n");
}

/** The line that a command prints once it has signed and stored an event. */
export function storedLine({ event_id, cursor }: Stored): string {
  return `stored event ${event_id} at cursor ${cursor}`;
}

/** An option that must be given, and is a path. */
export function pathIn<Name extends string>(flags: Record<Name, string | undefined>, name: Name): string {
  const text = flags[name];
  if (!text) throw new UsageError(`--${name} is missing: \`--help\` says what to give`);
  return resolveIn(currentFolder(), text);
}

/** Checks the form of an option's value. */
export function formed<Schema extends v.GenericSchema>(
  option: string,
  value: string | undefined,
  schema: Schema,
): v.InferOutput<Schema> {
  const refuse = (problem: string): UsageError =>
    new UsageError(
      value === undefined
        ? `${option} is missing: ${problem}`
        : `Cannot use ${quoted(value)} for ${option}: ${problem}`,
    );
  return checked(schema, value, refuse);
}

/** An option that counts from 1 to `most`. */
export function upTo(option: string, text: string | undefined, most: number): number | undefined {
  const count = parseCount(option, text);
  if (count === undefined || (count >= 1 && count <= most)) return count;
  throw new UsageError(`Cannot use ${count} for ${option}: give 1 to ${most}`);
}
