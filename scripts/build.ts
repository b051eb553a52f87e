// Builds `dist/c2c`, a launcher beside the bundle. Another folder may be given in place of `dist`.
import { join, resolve } from "node:path";
import { bundle, PROJECT, writeLauncher } from "./bundle.ts";

const folder = resolve(Deno.args[0] ?? join(PROJECT, "dist"));
await writeLauncher(join(folder, "c2c"), { deno: Deno.execPath(), entry: await bundle(folder) });
console.log(`Built ${join(folder, "c2c")}`);
