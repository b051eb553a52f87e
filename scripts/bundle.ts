import { dirname, join } from "node:path";
import { transform } from "esbuild";
import { rollup } from "rollup";
import { BUILT_SCRIPT, pageScript } from "../src/dashboard/script.ts";
import { exists } from "../src/platform/files.ts";
import { CACHE_SUFFIX, EVERYTHING, HOT_COMMANDS } from "../src/platform/launcher_script.ts";
import { BUILD, MCP_LINK } from "../src/platform/self.ts";
import { PROJECT, run } from "./run.ts";

// `deno bundle` puts the first in code that every command shares, where it would triple the time to start.
const EAGER_REQUIRE = /import \{ createRequire .*"node:module";\s*var __require = .*;/;
const LAZY_REQUIRE = "var __require = (name) => process.getBuiltinModule(name);";

// The parts of a client that only setup commands load. In each hot program they would be most of its size.
const SETUP_CHUNK = /^\.\/(install|checks|launch|launcher|mission|channel|overview)-/;

/**
 * Bundles c2c into `folder/lib`, and gives the path of its entry. Each group of hot commands gets a program of its
 * own there, in one file: every further file would cost it a millisecond or more.
 */
export async function bundle(folder: string): Promise<string> {
  const lib = join(folder, "lib");
  const commit = await run("git", ["rev-parse", "--short", "HEAD"]).catch(() => "unknown");
  const build = `${commit} (built ${new Date().toISOString().slice(0, 10)})`;
  const script = JSON.stringify(await pageScript());
  const fillIn = (code: string): string => code.replace(BUILD, build).replace(`"${BUILT_SCRIPT}"`, () => script);
  const work = await Deno.makeTempDir({ prefix: "c2c-build-" });
  try {
    const parts = [...Object.keys(HOT_COMMANDS), EVERYTHING];
    for (const part of parts) await Deno.writeTextFile(join(work, `${part}.ts`), entrySource(part));
    const flags = ["--quiet", "--config=deno.json", "--code-splitting", `--outdir=${join(work, "js")}`];
    await run(Deno.execPath(), ["bundle", ...flags, ...parts.map((part) => join(work, `${part}.ts`))]);
    for (const old of [lib, lib + CACHE_SUFFIX]) await Deno.remove(old, { recursive: true }).catch(() => {});
    for (const part of parts) {
      await regroup(join(work, "js", `${part}.js`), { dir: join(lib, part), fillIn, isHot: part !== EVERYTHING });
    }
  } finally {
    await Deno.remove(work, { recursive: true });
  }
  // The launcher chooses the part by itself. A compiled binary has one entry, which does it here.
  const routes = Object.entries(HOT_COMMANDS).flatMap(([part, words]) => words.map((word) => [word, part]));
  const isPlain = `Deno.args[1] !== "--help" && !Deno.execPath().endsWith("/${MCP_LINK}")`;
  const part = `(${isPlain} && new Map(${JSON.stringify(routes)}).get(Deno.args[0])) || "${EVERYTHING}"`;
  await Deno.writeTextFile(join(lib, "main.js"), `import(["./", ${part}, "/main.js"].join(""));\n`);
  return join(lib, "main.js");
}

function entrySource(part: string): string {
  const source = (file: string): string => JSON.stringify(join(PROJECT, file));
  const first = `import ${source("src/platform/launch_environment.ts")};`;
  if (part === EVERYTHING) return `${first} import ${source("main.ts")};`;
  const exit = `${first} import { exitWith } from ${source("src/cli/exit.ts")};`;
  if (part === "hook") {
    const adapters = [...Deno.readDirSync(join(PROJECT, "src/clients"))].filter(({ isDirectory }) => isDirectory)
      .map(({ name }) => `src/clients/${name}/hooks.ts`).filter((file) => exists(join(PROJECT, file))).sort();
    return `${exit} ${adapters.map((file) => `import ${source(file)};`).join(" ")}
      import { runHookCommand } from ${source("src/cli/hook.ts")};
      exitWith(runHookCommand(Deno.args.slice(1)));`;
  }
  return `${exit} import { runCommandLine } from ${source("src/cli/run.ts")};
    import commands from ${source(`src/cli/commands/${part}.ts`)};
    const files = [{ words: Object.keys(commands), load: () => Promise.resolve({ default: commands }) }];
    exitWith(runCommandLine(Deno.args, { files }));`;
}

/** `deno bundle` leaves a chunk for each set of importers. Rollup folds all that an entry needs into one file. */
async function regroup(
  input: string,
  { dir, fillIn, isHot }: { dir: string; fillIn: (code: string) => string; isHot: boolean },
): Promise<void> {
  await using bundled = await rollup({
    input,
    external: /^node:/,
    preserveEntrySignatures: false,
    logLevel: "silent",
    plugins: [{
      name: "c2c",
      // Rollup's own resolver lists the whole folder for every import, which would take most of the build's time.
      resolveId: (source, importer) => importer && join(dirname(importer), source),
      resolveDynamicImport: (source) => isHot && SETUP_CHUNK.test(`${source}`) ? false : null,
      transform: (code) => fillIn(code).replace(EAGER_REQUIRE, LAZY_REQUIRE),
      // Before it runs anything, Deno reads every file that a literal `import("…")` names.
      renderDynamicImport: () => ({ left: "import(String(", right: "))" }),
      async renderChunk(source, { isEntry, imports }) {
        const slow = imports.find((name) => name !== "node:sqlite");
        if (isEntry && slow) throw new Error(`${input} would import ${slow} at every start: load that with import()`);
        // Not `minifySyntax`, which inlines a `using` variable that is read once, and so never disposes of it.
        const { code } = await transform(source, { minifyWhitespace: true, minifyIdentifiers: true, format: "esm" });
        return code;
      },
    }],
  });
  const needed = new Set([input]);
  await bundled.write({
    dir,
    entryFileNames: "main.js",
    generatedCode: "es2015",
    manualChunks(id, { getModuleInfo }) {
      for (const file of needed) for (const imported of getModuleInfo(file)?.importedIds ?? []) needed.add(imported);
      const { code, importedIds } = getModuleInfo(id)!;
      const onlyReExports = !/^(var|function|async|class) /m.test(code ?? "") &&
        importedIds.every((file) => needed.has(file));
      return needed.has(id) || onlyReExports ? "main" : undefined;
    },
  });
}
