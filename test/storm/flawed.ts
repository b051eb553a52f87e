// Takes about 15 s on 1 cores.
import assert from "node:assert/strict";
import { cpSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { bundle } from "../../scripts/bundle.ts";
import { launcherScript } from "../../src/platform/launcher_script.ts";
import { scenario } from "../support/checks.ts";
import { C2C, type World } from "../support/world.ts";
import { NEEDS, storm } from "./launch.ts";

/** Each flaw, as a pattern in the bundle and what takes its place. */
const FLAWS: Record<string, [RegExp, string]> = {
  "settles mail as it hands it over": [/attempts = attempts \+ 1, handedAt = \?/g, "endedAt = 1, ending = 'seen', $&"],
  "looks up a reply's recipient by name": [/[\w$]+===void 0(\?[\w$]+\([\w$,]+\):[\w$]+\([\w$,]+\{address:)/g, "true$1"],
  "lets an ask expire in silence": [/ did not answer\.`;if\(/g, "$&false&&"],
};

/** A copy of c2c with all the flaws. */
async function flawedBuild(world: World): Promise<string> {
  const program = join(world.dir, "flawed", "c2c"), lib = join(world.dir, "flawed", "lib");
  try {
    cpSync(join(dirname(C2C), "lib"), lib, { recursive: true });
  } catch {
    await bundle(dirname(program)); // The one under test is a single binary.
  }
  for (const [flaw, [pattern, replacement]] of Object.entries(FLAWS)) {
    const files = globSync(join(lib, "**/*.js")).filter((file) => Deno.readTextFileSync(file).match(pattern));
    assert.notEqual(files.length, 0, `The code has changed, so no build can be made that ${flaw}`);
    for (const file of files) Deno.writeTextFileSync(file, Deno.readTextFileSync(file).replace(pattern, replacement));
  }
  Deno.writeTextFileSync(program, launcherScript({ deno: Deno.execPath(), lib }), { mode: 0o755 });
  return program;
}

scenario("the storm finds a flawed build's losses, misdeliveries and untold asks", async (world) => {
  const options = "--peers 10 --messages 100 --passes 1 --faults crash_agent --patience 2";
  const { code, stdout, stderr } = await storm(world, await flawedBuild(world), options);

  assert.equal(code, 1, stdout + stderr);
  assert.match(stdout, /^ {2}direct:\w+ never reached/m, stdout + stderr);
  assert.match(stdout, /^VIOLATION misdelivered: \d+\n {2}\w+ was shown reply:/m, stdout + stderr);
  assert.match(stdout, /^ {2}\w+ never heard how neglected:/m, stdout + stderr);
}, NEEDS);
