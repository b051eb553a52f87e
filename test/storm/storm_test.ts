// Takes about 40 s on 1.5 cores.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { bundle } from "../../scripts/bundle.ts";
import { launcherScript } from "../../src/platform/launcher_script.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { filesHolding } from "../support/layout.ts";
import { C2C, type World } from "../support/world.ts";

const STORM = fileURLToPath(new URL("../../scripts/storm", import.meta.url));
const NEEDS = needs("python3", "faketime", "user namespaces", "git", "ps");
const LEASE = "attempts = attempts + 1, handedAt = ?";

function storm(world: World, program: string, options: string) {
  const command = [toolPath("python3"), "-B", join(STORM, "storm.py"), "--folder", join(world.dir, "storm")];
  return world.run([...command, ...options.split(" ")], { env: { C2C_BIN: program } });
}

/** A copy of c2c that settles mail in the moment that it hands it over. */
async function settlingEarly(world: World): Promise<string> {
  const program = join(world.dir, "early", "c2c"), lib = join(world.dir, "early", "lib");
  try {
    cpSync(join(dirname(C2C), "lib"), lib, { recursive: true });
  } catch {
    await bundle(dirname(program)); // The one under test is a single binary.
  }
  const files = filesHolding(lib, LEASE);
  assert.notEqual(files.length, 0, "The statement that leases mail has changed");
  for (const file of files) {
    Deno.writeTextFileSync(
      file,
      Deno.readTextFileSync(file).replaceAll(LEASE, `endedAt = 1, ending = 'seen', ${LEASE}`),
    );
  }
  Deno.writeTextFileSync(program, launcherScript({ deno: Deno.execPath(), lib }), { mode: 0o755 });
  return program;
}

scenario("a short storm with every fault loses nothing", async (world) => {
  const { code, stdout, stderr } = await storm(world, C2C, "--peers 10 --messages 1500 --passes 1 --outage 1.5");

  assert.equal(code, 0, stdout + stderr);
  assert.equal(stdout.match(/"struck": 1/g)?.length, 10);
  assert.match(stdout, /^0 violations$/m);
}, NEEDS);

scenario("the storm finds the losses of a build that settles early", async (world) => {
  const options = "--peers 6 --messages 100 --passes 1 --faults crash_agent --patience 2";
  const { code, stdout, stderr } = await storm(world, await settlingEarly(world), options);

  assert.equal(code, 1, stdout + stderr);
  assert.match(stdout, /^VIOLATION lost: /m, stdout + stderr);
}, NEEDS);

scenario("a seed fixes the plan, and another gives another", async (world) => {
  const script = "import sys, plan; " +
    "print(plan.make_plan(int(sys.argv[1]), peers=50, messages=500, faults=list('abcd'), passes=2))";
  const planOf = async (seed: string) =>
    (await world.run([toolPath("python3"), "-B", "-c", script, seed], { cwd: STORM })).stdout;

  const first = await planOf("1");

  assert.match(first, /token='m499'/);
  assert.equal(await planOf("1"), first);
  assert.notEqual(await planOf("2"), first);
}, needs("python3"));
