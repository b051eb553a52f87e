// A stand-in for the compiled binary, where Deno cannot download the runtime to make one. It runs the binary's own code
// from its one entry, with no code cache, and tells c2c that it is compiled.
import { join } from "node:path";
import { CACHE_SUFFIX, RUN_BUNDLE } from "../src/platform/launcher_script.ts";
import { shellCommand } from "../src/util/shell.ts";

/** The folder, beside a build's launcher, of its simulated binary. */
export const SIMULATED_FOLDER = "compiled";

/** The file, beside a simulated binary, that Deno preloads. */
export const PRELOAD = "simulated_binary.js";

/** Makes `folder/c2c` the simulated binary of the bundle in `folder/lib`, and gives its path. */
export function writeSimulatedBinary(folder: string): string {
  const [program, preload, lib] = [join(folder, "c2c"), join(folder, PRELOAD), join(folder, "lib")];
  Deno.copyFileSync(new URL(PRELOAD, import.meta.url), preload);
  const command = [Deno.execPath(), ...RUN_BUNDLE, "--no-code-cache", "--preload", preload, join(lib, "main.js")];
  const script = `#!/bin/sh
export C2C_SIMULATED_PATH="$0" C2C_USER_DENO_DIR="$DENO_DIR" C2C_USER_NODE_OPTIONS="$NODE_OPTIONS"
export NODE_OPTIONS= DENO_DIR=${shellCommand([lib + CACHE_SUFFIX])} DENO_NO_UPDATE_CHECK=1
exec ${shellCommand(command)} "$@"
`;
  Deno.writeTextFileSync(program, script, { mode: 0o755 });
  return program;
}
