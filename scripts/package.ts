// Packs the bundle with this machine's Deno into `dist/release`, or into the folder given.
import { dirname, join, resolve } from "node:path";
import { portableLauncherScript } from "../src/platform/launcher_script.ts";
import { bundle } from "./bundle.ts";
import { tuneForCodeCache } from "./code_cache.ts";
import { addArchive, RELEASE_FOLDER } from "./release.ts";

const archive = await addArchive(resolve(Deno.args[0] ?? RELEASE_FOLDER), {
  name: `c2c-${Deno.build.target}-bundle`,
  async fill(folder) {
    await tuneForCodeCache(dirname(await bundle(folder)));
    await Deno.copyFile(Deno.execPath(), join(folder, "deno"));
    await Deno.writeTextFile(join(folder, "c2c"), portableLauncherScript(), { mode: 0o755 });
  },
});
console.log(`Packed ${archive}`);
