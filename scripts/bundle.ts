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

/**
 * The commands that agents run all day, and the files that they need. Deno spends about as long on each further file
 * as on 20 KB of code, so each group gets a copy of the program whose first file holds just that.
 */
const HOT_COMMANDS: Record<string, { words: string[]; files: string[] }> = {
  send: { words: ["send", "send-all"], files: ["src/cli/commands/send.ts"] },
  inbox: { words: ["poll-inbox", "peek-inbox"], files: ["src/cli/commands/inbox.ts"] },
  whoami: { words: ["whoami"], files: ["src/cli/commands/identity.ts"] },
  hook: { words: ["hook"], files: ["src/cli/hook.ts"] },
  other: { words: [], files: [] },
};

/** Bundles c2c into `folder/lib`, and gives the path of its entry. */
export async function bundle(folder: string): Promise<string> {
  const lib = join(folder, "lib");
  const work = await Deno.makeTempDir({ prefix: "c2c-build-" });
  try {
    await compileToJavaScript(work);
    await Deno.remove(lib, { recursive: true }).catch(() => {});
    const commit = await run("git", ["rev-parse", "--short", "HEAD"]).catch(() => "unknown");
    const build = `${commit} (built ${new Date().toISOString().slice(0, 10)})`;
    for (const name of Object.keys(HOT_COMMANDS)) {
      await regroup(join(work, "js", `${name}.js`), { dir: join(lib, name), build });
    }
  } finally {
    await Deno.remove(work, { recursive: true });
  }
  const routes = Object.entries(HOT_COMMANDS).flatMap(([name, { words }]) => words.map((word) => [word, name]));
  const entry = join(lib, "main.js");
  await Deno.writeTextFile(
    entry,
    `import(["./", new Map(${JSON.stringify(routes)}).get(Deno.args[0]) ?? "other", "/main.js"].join(""));\n`,
  );
  return entry;
}

async function compileToJavaScript(work: string): Promise<void> {
  const entries = Object.entries(HOT_COMMANDS).map(([name, { files }]) => {
    const imports = [...files, "main.ts"].map((file) => `import ${JSON.stringify(join(PROJECT, file))};`);
    Deno.writeTextFileSync(join(work, `${name}.ts`), imports.join("\n"));
    return join(work, `${name}.ts`);
  });
  const flags = ["--quiet", "--config=deno.json", "--minify", "--code-splitting", `--outdir=${join(work, "js")}`];
  await run(Deno.execPath(), ["bundle", ...flags, ...entries]);
}

/** `deno bundle` leaves a chunk for each set of importers. Rollup folds all that an entry needs into one file. */
async function regroup(input: string, { dir, build }: { dir: string; build: string }): Promise<void> {
  const { rollup } = await import("rollup");
  await using bundled = await rollup({
    input,
    external: /^node:/,
    preserveEntrySignatures: false,
    logLevel: "silent",
    plugins: [{
      name: "c2c",
      transform: (code) => code.replace(BUILD, build),
      // Before it runs anything, Deno reads every file that a literal `import("…")` names.
      renderDynamicImport: () => ({ left: "import(String(", right: "))" }),
    }],
  });
  await bundled.write({
    dir,
    entryFileNames: "main.js",
    compact: true,
    generatedCode: "es2015",
    hoistTransitiveImports: false,
  });
}

/** Writes a script that starts `deno` on `entry`, both by absolute path. */
export async function writeLauncher(path: string, { deno, entry }: { deno: string; entry: string }): Promise<void> {
  const command = shellCommand([deno, ...RUN_BUNDLE, entry]);
  await Deno.writeTextFile(path, `#!/bin/sh\nDENO_NO_UPDATE_CHECK=1 exec ${command} "$@"\n`, { mode: 0o755 });
}
