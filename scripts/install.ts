// Installs c2c into ~/.local/bin. Its arguments go to `c2c install self`: `deno task install --dest DIR`.
import { dirname, join } from "node:path";
import { launcherScript } from "../src/platform/launcher_script.ts";
import { messageOf } from "../src/util/errors.ts";
import { bundle } from "./bundle.ts";
import { tuneForCodeCache } from "./code_cache.ts";
import { compile } from "./compile.ts";
import { requireWorking } from "./trial.ts";

/** Makes a c2c that works in `folder`: the binary, or where that cannot be had or fails, the bundle. */
async function make(folder: string): Promise<string> {
  const program = join(folder, "c2c");
  const entry = await bundle(folder), lib = dirname(entry);
  try {
    await compile(entry, { target: Deno.build.target, output: program });
    await requireWorking(program);
  } catch (error) {
    console.warn(messageOf(error).trim());
    console.warn(
      "\nThere is no working single binary here, so the bundle is installed, with a copy of Deno to run it.",
    );
    await tuneForCodeCache(lib);
    await Deno.writeTextFile(program, launcherScript({ deno: Deno.execPath(), lib }), { mode: 0o755 });
    await requireWorking(program);
  }
  return program;
}

const folder = await Deno.makeTempDir({ prefix: "c2c-install-" });
try {
  // `deno task` runs in the repository, and says here where it was typed.
  const options = { args: ["install", "self", ...Deno.args], cwd: Deno.env.get("INIT_CWD") };
  Deno.exitCode = (await new Deno.Command(await make(folder), options).spawn().status).code;
  if (Deno.exitCode === 0) console.log("Next, `c2c install` sets up the clients on this machine.");
} catch (error) {
  console.error(`${messageOf(error).trim()}\nerror: The new c2c does not work, so nothing was replaced`);
  Deno.exitCode = 1;
} finally {
  await Deno.remove(folder, { recursive: true });
}
