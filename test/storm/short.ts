// Takes about 45 s on 1.3 cores.
import assert from "node:assert/strict";
import { needs, toolPath } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { C2C } from "../support/world.ts";
import { NEEDS, STORM, storm } from "./launch.ts";

scenario("a short storm with every fault loses nothing", async (world) => {
  const { code, stdout, stderr } = await storm(world, C2C, "--peers 10 --messages 1200 --passes 1 --outage 1");

  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /^\| Faults that struck +\| +17 \|$/m);
  assert.match(stdout, /^\| Messages that crossed the relay +\| +[1-9]/m);
  assert.match(stdout, /^0 violations$/m);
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
