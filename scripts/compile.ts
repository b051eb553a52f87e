// Compiles one binary for each platform, or for those given, into archives in `dist/release`, with checksums.
import { dirname, join } from "node:path";
import { LAUNCH_FLAGS } from "../src/platform/self.ts";
import { addArchive, RELEASE_FOLDER } from "./release.ts";
import { PROJECT, run } from "./run.ts";
import { SIMULATED_FOLDER } from "./simulated_binary.ts";
import { requireWorking } from "./trial.ts";

const TARGETS = [
  "x86_64-unknown-linux-gnu",
  "aarch64-unknown-linux-gnu",
  "x86_64-apple-darwin",
  "aarch64-apple-darwin",
];

/** Compiles a bundle for one platform. It throws where Deno cannot download that platform's runtime. */
export async function compile(entry: string, { target, output }: { target: string; output: string }): Promise<void> {
  // The binary's cache would be a file in TMPDIR, where a sandboxed agent or another user could put bytecode for a hook.
  const flags = ["--no-config", "--no-lock", "--no-check", "--no-code-cache", ...LAUNCH_FLAGS];
  const files = [`--include=${dirname(entry)}`, `--output=${output}`, entry];
  await run(Deno.execPath(), ["compile", ...flags, `--target=${target}`, ...files]);
}

async function compileRelease(targets: readonly string[]): Promise<void> {
  const unknown = targets.find((target) => !TARGETS.includes(target));
  if (unknown !== undefined) throw new Error(`There is no platform "${unknown}": choose from ${TARGETS.join(", ")}`);
  // The tests look for the bundle in `dist`, and the simulated binary's code is the binary's own.
  await run(Deno.execPath(), ["task", "build"]);
  const entry = join(PROJECT, "dist", SIMULATED_FOLDER, "lib/main.js");
  for (const target of targets) {
    const fill = async (folder: string): Promise<void> => {
      const output = join(folder, "c2c");
      await compile(entry, { target, output });
      if (target !== Deno.build.target) return;
      await requireWorking(output);
      console.log(await run(Deno.execPath(), ["task", "test", "test/permissions"], { C2C_BIN: output }));
    };
    console.log(`Compiled ${await addArchive(RELEASE_FOLDER, { name: `c2c-${target}`, fill })}`);
  }
}

if (import.meta.main) {
  await compileRelease(Deno.args.length > 0 ? Deno.args : TARGETS).catch((error) => {
    console.error(`${error.message.trim()}\n\nWhere Deno cannot compile, \`deno task package\` packs the bundle.`);
    Deno.exitCode = 1;
  });
}
