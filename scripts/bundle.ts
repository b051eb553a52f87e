import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { BUILD, LAUNCH_FLAGS } from "../src/self.ts";
import { shellCommand } from "../src/shell.ts";

/** The repository. */
export const PROJECT = fileURLToPath(new URL("..", import.meta.url));

/** How Deno runs a bundle: it needs no config, package or network, and must not look for any in the caller's folder. */
export const RUN_BUNDLE: readonly string[] = [
  "run",
  "--no-config",
  "--no-lock",
  "--no-npm",
  "--no-remote",
  ...LAUNCH_FLAGS,
];

/** Runs a program in the repository, and gives what it prints. A failure ends the script. */
export async function run(program: string, args: string[], env?: Record<string, string>): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(program, { args, env, cwd: PROJECT }).output();
  if (!success) throw new Error(`${program} ${args.join(" ")} failed:\n${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout).trim();
}

/** Bundles c2c into `folder/lib`, and gives the path of its entry. */
export async function bundle(folder: string): Promise<string> {
  const lib = join(folder, "lib");
  await Deno.remove(lib, { recursive: true }).catch(() => {});
  await run(Deno.execPath(), ["bundle", "--quiet", "--minify", "--code-splitting", "--outdir", lib, "main.ts"]);
  const commit = await run("git", ["rev-parse", "--short", "HEAD"]).catch(() => "unknown");
  const build = `${commit} (built ${new Date().toISOString().slice(0, 10)})`;
  for await (const { name } of Deno.readDir(lib)) {
    await Deno.writeTextFile(join(lib, name), (await Deno.readTextFile(join(lib, name))).replace(BUILD, build));
  }
  return join(lib, "main.js");
}

/** Writes a script that starts `deno` on `entry`, both by absolute path. */
export async function writeLauncher(path: string, { deno, entry }: { deno: string; entry: string }): Promise<void> {
  const command = shellCommand([deno, ...RUN_BUNDLE, entry]);
  await Deno.writeTextFile(path, `#!/bin/sh\nDENO_NO_UPDATE_CHECK=1 exec ${command} "$@"\n`, { mode: 0o755 });
}
