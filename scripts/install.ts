// Installs c2c into ~/.local/bin. Its arguments go to `c2c install self`: `deno task install --dest DIR`.
import { dirname, join } from "node:path";
import { launcherScript } from "../src/platform/launcher_script.ts";
import { bundle } from "./bundle.ts";
import { compile } from "./compile.ts";
import { run } from "./run.ts";

/** Makes a c2c in `folder`: the binary, or where that cannot be had, the bundle. */
async function make(folder: string): Promise<string> {
  const program = join(folder, "c2c");
  const entry = await bundle(folder);
  try {
    await compile(entry, { target: Deno.build.target, output: program });
    await run(program, ["--version"]);
  } catch (error) {
    console.warn(`${error instanceof Error ? error.message : error}`.trim());
    console.warn("\nCannot compile a single binary here, so the bundle is installed, with a copy of Deno to run it.");
    await Deno.writeTextFile(program, launcherScript({ deno: Deno.execPath(), lib: dirname(entry) }), { mode: 0o755 });
  }
  return program;
}

const folder = await Deno.makeTempDir({ prefix: "c2c-install-" });
try {
  // `deno task` runs in the repository, and says here where it was typed.
  const options = { args: ["install", "self", ...Deno.args], cwd: Deno.env.get("INIT_CWD") };
  Deno.exitCode = (await new Deno.Command(await make(folder), options).spawn().status).code;
  if (Deno.exitCode === 0) console.log("Next, `c2c install` sets up the clients on this machine.");
} finally {
  await Deno.remove(folder, { recursive: true });
}
