// Builds `dist/c2c`, a launcher beside the bundle, and the simulated binary. Another folder may be given for `dist`.
import { cpSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { launcherScript } from "../src/platform/launcher_script.ts";
import { bundle } from "./bundle.ts";
import { tuneForCodeCache, warmCache } from "./code_cache.ts";
import { PROJECT } from "./run.ts";
import { SIMULATED_FOLDER, writeSimulatedBinary } from "./simulated_binary.ts";

const folder = resolve(Deno.args[0] ?? join(PROJECT, "dist")), simulated = join(folder, SIMULATED_FOLDER);
const lib = dirname(await bundle(folder));
rmSync(simulated, { recursive: true, force: true });
cpSync(lib, join(simulated, "lib"), { recursive: true });
writeSimulatedBinary(simulated);
await tuneForCodeCache(lib);
await Deno.writeTextFile(join(folder, "c2c"), launcherScript({ deno: Deno.execPath(), lib }), { mode: 0o755 });
await warmCache(lib);
console.log(`Built ${join(folder, "c2c")}`);
