// Builds `dist/c2c`, a launcher beside the bundle. Another folder may be given in place of `dist`.
import { dirname, join, resolve } from "node:path";
import { launcherScript } from "../src/platform/launcher_script.ts";
import { bundle } from "./bundle.ts";
import { PROJECT } from "./run.ts";

const folder = resolve(Deno.args[0] ?? join(PROJECT, "dist"));
const script = launcherScript({ deno: Deno.execPath(), lib: dirname(await bundle(folder)) });
await Deno.writeTextFile(join(folder, "c2c"), script, { mode: 0o755 });
console.log(`Built ${join(folder, "c2c")}`);
