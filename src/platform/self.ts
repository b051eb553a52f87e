import manifest from "../../deno.json" with { type: "json" };
import { basename, dirname, resolve } from "../util/paths.ts";
import { LAUNCHER_PATH } from "./launch_environment.ts";

const V8_FLAGS = [
  // c2c's time goes into SQLite, and the optimising compilers would add 10 MB to every receiver that has been busy.
  "--no-maglev",
  "--no-opt",
  // These let a receiver free the memory that a burst of mail needed.
  "--expose-gc",
  "--max-semi-space-size=1",
  // V8 would otherwise collect garbage at the event loop's next turn, which for most commands is their exit.
  "--no-minor-gc-task",
  // With lazy source positions, each error that is thrown has V8 parse the functions on the stack again.
  "--no-enable-lazy-source-positions",
];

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
  `--v8-flags=${V8_FLAGS.join()}`,
];

/** The release. */
export const VERSION: string = manifest.version;

/** The commit and the date of the build. The build replaces this text in the bundle. */
export const BUILD = "source (built on demand)";

/** The folder, beside an installed `c2c`, that holds a bundle and its launcher. */
export const RUNTIME_FOLDER = ".c2c-runtime";

/** The name under which upstream's configs start the MCP server. It is a link to `c2c`. */
export const MCP_LINK = "c2c-mcp-server";

// Read at start-up, because Linux no longer gives the binary's path once an upgrade has replaced the file. Linux
// resolves the links in it, and macOS gives it as it was called.
const BINARY = Deno.build.standalone ? Deno.execPath() : undefined;

let programPath: string | undefined;

/** The absolute command that starts this c2c again: the binary, the launcher of a bundle, or Deno on the source. */
export function selfCommand(): string[] {
  const file = mainFile();
  if (BINARY || file.endsWith(".js")) return [programPath ??= findProgram()];
  return [Deno.execPath(), "run", `--config=${dirname(file)}/deno.json`, ...LAUNCH_FLAGS, file];
}

/** Makes {@link selfCommand} give another path to this same program. */
export function callSelfAs(path: string): void {
  programPath = path;
}

/** Whether this is a bundle that `c2c install self` has put in place, whose launcher keeps its path across upgrades. */
export function isInstalledBundle(): boolean {
  return !BINARY && mainFile().includes(`/${RUNTIME_FOLDER}/lib/`);
}

/** The name that the binary was called by. Asking takes some 40 ms. */
export function programName(): string {
  return process.argv0;
}

/** Whether the binary was called as the MCP server. Linux tells that only at a cost, so only if `mayBeSlow`. */
export function isCalledAsMcpServer({ mayBeSlow }: { mayBeSlow: boolean }): boolean {
  if (!BINARY || basename(BINARY) === MCP_LINK) return BINARY !== undefined;
  return mayBeSlow && Deno.build.os !== "darwin" && basename(programName()) === MCP_LINK;
}

// The path as called is preferred, since a link outlasts the file behind it. Under another name it would not be
// recognised in a client's config, or would start the MCP server.
function findProgram(): string {
  const called = BINARY ?? (isInstalledBundle() ? undefined : LAUNCHER_PATH);
  if (called && basename(called) === "c2c") return resolve("/", called);
  if (BINARY) return Deno.realPathSync(BINARY);
  return `${mainFile().slice(0, mainFile().lastIndexOf("/lib/"))}/c2c`;
}

/** The folder from which the bundle loads the rest of itself. */
export function codeFolder(): string {
  return dirname(mainFile());
}

function mainFile(): string {
  return decodeURIComponent(Deno.mainModule.slice("file://".length));
}
