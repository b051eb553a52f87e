import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { PROJECT } from "../../scripts/run.ts";
import { PRELOAD, SIMULATED_FOLDER } from "../../scripts/simulated_binary.ts";
import { RUN_BUNDLE } from "../../src/platform/launcher_script.ts";
import { C2C } from "./world.ts";

const BUILD = [dirname(C2C), join(PROJECT, "dist")].find((folder) => existsSync(join(folder, "lib")))!;

/** The code of the program under test. For a real binary, that of the bundle which is built beside it. */
export const LIB = join(BUILD, "lib");

/** Whether the program under test is the simulated binary. */
export const IS_SIMULATED = existsSync(join(BUILD, PRELOAD));

/** The code of the simulated binary. */
export const SIMULATED_LIB = IS_SIMULATED ? LIB : join(BUILD, SIMULATED_FOLDER, "lib");

/** The command that runs c2c with a script preloaded. A real binary can preload nothing, so its bundle stands in. */
export function withPreload(script: string): string[] {
  const preloads = [...IS_SIMULATED ? [join(BUILD, PRELOAD)] : [], script].flatMap((path) => ["--preload", path]);
  return [Deno.execPath(), ...RUN_BUNDLE, ...preloads, join(LIB, "main.js")];
}
