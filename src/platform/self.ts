import manifest from "../../deno.json" with { type: "json" };
import { dirname } from "../util/paths.ts";

/**
 * Deno's flags for c2c. A compiled binary has one fixed set, so each command revokes the permissions it does not need.
 */
export const LAUNCH_FLAGS: readonly string[] = [
  "--no-prompt",
  "--allow-read=/",
  "--allow-write=/",
  "--allow-env",
  "--allow-run",
  "--allow-net",
  "--allow-sys",
  // c2c's time goes into SQLite, and the optimising compilers would add 10 MB to every receiver that has been busy.
  // `--expose-gc` and the small semi-space let a receiver free the memory that a burst of mail needed.
  "--v8-flags=--no-maglev,--no-opt,--expose-gc,--max-semi-space-size=1",
];

/** The release. */
export const VERSION: string = manifest.version;

/** The commit and the date of the build. The build replaces this text in the bundle. */
export const BUILD = "source (built on demand)";

// Read at start-up, because Linux no longer gives the binary's path once an upgrade has replaced the file.
const BINARY = Deno.build.standalone ? Deno.execPath() : undefined;

/** The absolute command that starts this c2c again: the binary, the launcher of a bundle, or Deno on the source. */
export function selfCommand(): string[] {
  if (BINARY) return [BINARY];
  const file = mainFile();
  if (file.endsWith(".js")) return [`${file.slice(0, file.lastIndexOf("/lib/"))}/c2c`];
  return [Deno.execPath(), "run", `--config=${dirname(file)}/deno.json`, ...LAUNCH_FLAGS, file];
}

/** The folder from which the bundle loads the rest of itself. */
export function codeFolder(): string {
  return dirname(mainFile());
}

function mainFile(): string {
  return decodeURIComponent(Deno.mainModule.slice("file://".length));
}
