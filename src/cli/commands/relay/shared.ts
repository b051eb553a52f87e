import type { RelayInput } from "../../../operations/relay/access.ts";
import { currentFolder, resolveIn } from "../../../platform/current_folder.ts";
import { readText } from "../../../platform/files.ts";
import { UsageError, UserError } from "../../../util/errors.ts";
import type { FlagValues } from "../../command.ts";

/** The options that name a relay. */
export const RELAY_FLAGS = {
  "relay-url": { value: "URL", help: "The relay, if not the configured one" },
  token: { value: "TOKEN", help: "Its token" },
} as const;

/** For a token that should not show in `ps`. */
export const TOKEN_FILE_FLAG = { "token-file": { value: "FILE", help: "Read the token from this file" } } as const;

/** What {@link RELAY_FLAGS} say. */
export function relayFrom(flags: FlagValues<typeof RELAY_FLAGS>): RelayInput {
  return { url: flags["relay-url"], token: flags.token };
}

/** The text of a file that an option names, which must hold some. */
export function fileText(option: string, path: string): string {
  const text = readText(resolveIn(currentFolder(), path))?.trim();
  if (text) return text;
  throw new UserError(`The file "${path}" is ${text === undefined ? "missing" : "empty"}: give ${option} another`);
}

/** The token that `--token` or `--token-file` gives. */
export function tokenFrom(flags: { token?: string; "token-file"?: string }): string | undefined {
  if (flags["token-file"] === undefined) return flags.token;
  if (flags.token !== undefined) throw new UsageError("Give --token or --token-file, not both");
  return fileText("--token-file", flags["token-file"]);
}

/** Aborts when the process is asked to end. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const name of ["SIGTERM", "SIGINT"] as const) Deno.addSignalListener(name, () => stop.abort());
  return stop.signal;
}
