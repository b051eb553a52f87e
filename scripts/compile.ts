// Compiles one binary for each platform into `dist/release`, with checksums, then tries out this machine's.
import { createHash } from "node:crypto";
import { basename, dirname, join } from "node:path";
import { LAUNCH_FLAGS } from "../src/self.ts";
import { bundle } from "./bundle.ts";
import { PROJECT, run } from "./run.ts";

/** The platform of this machine. */
export const HOST_TARGET: string = Deno.build.target;

const TARGETS = [
  "x86_64-unknown-linux-gnu",
  "aarch64-unknown-linux-gnu",
  "x86_64-apple-darwin",
  "aarch64-apple-darwin",
];

/** Compiles c2c for one platform. It throws where Deno cannot download that platform's runtime. */
export async function compile(target: string, output: string): Promise<void> {
  await compileBundle(await bundle(join(PROJECT, "dist")), { target, output });
}

async function compileBundle(entry: string, { target, output }: { target: string; output: string }): Promise<void> {
  const flags = ["--no-config", "--no-lock", "--no-check", ...LAUNCH_FLAGS, `--include=${dirname(entry)}`];
  await run(Deno.execPath(), ["compile", ...flags, `--target=${target}`, `--output=${output}`, entry]);
}

if (import.meta.main) {
  const folder = join(PROJECT, "dist/release");
  const binaryOf = (target: string): string => join(folder, target, "c2c");
  const targets = Deno.args.length > 0 ? Deno.args : TARGETS;
  const entry = await bundle(join(PROJECT, "dist"));
  const sums: string[] = [];
  for (const target of targets) {
    await compileBundle(entry, { target, output: binaryOf(target) });
    const digest = createHash("sha256").update(await Deno.readFile(binaryOf(target))).digest("hex");
    sums.push(`${digest}  ${target}/${basename(binaryOf(target))}\n`);
    console.log(`Compiled ${binaryOf(target)}`);
  }
  await Deno.writeTextFile(join(folder, "SHA256SUMS"), sums.join(""));
  if (targets.includes(HOST_TARGET)) {
    console.log(await run(binaryOf(HOST_TARGET), ["demo"]));
    console.log(await run(Deno.execPath(), ["task", "test", "test/permissions"], { C2C_BIN: binaryOf(HOST_TARGET) }));
  }
}
