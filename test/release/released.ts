// Builds the last release from git, unless that has been done.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "../../scripts/run.ts";

const RELEASE = "1b44e31";
const FOLDER = join(PROJECT, ".tools", `c2c-${RELEASE}`);

/** The program of the last release. */
export const RELEASED = join(FOLDER, "dist/c2c");

// That release does not work behind a link.
Deno.env.set("TMPDIR", Deno.realPathSync(Deno.env.get("TMPDIR")!));

if (!existsSync(RELEASED)) {
  const script = 'mkdir -p "$1" && git archive "$2" | tar -x -C "$1" && cd "$1" && "$0" task build';
  const args = ["-c", script, Deno.execPath(), FOLDER, RELEASE];
  assert.ok((await new Deno.Command("sh", { args, cwd: PROJECT }).spawn().status).success);
}
