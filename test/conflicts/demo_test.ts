// Takes about 3 s on 1 cores.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { pathWithout } from "../machines/simulations.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { until } from "../support/world.ts";
import { write } from "./views_stage.ts";

scenario("the demo's peers hear of their conflict whatever git's config says, and nothing is left", async (world) => {
  write(world.home, {
    ".gitconfig": "[commit]\n  gpgSign = true\n[gpg]\n  program = false\n",
    ".config/git/ignore": "*.js\n",
  });
  const TMPDIR = join(world.dir, "tmp"), before = readdirSync(world.home, { recursive: true });
  Deno.mkdirSync(TMPDIR);

  const { code, stdout, stderr } = await world.c2c(["demo"], { env: { TMPDIR } });

  assert.deepEqual([code, stderr], [0, ""]);
  assert.match(stdout, /ann wakes and reads it[^]*bob is told of the conflict[^]*ann is told too/);
  assert.match(stdout, /Merge conflict with ann \(branch add-tax\) in price\.js:2\b[^]*1 \+ TAX/);
  // A watcher names its broker's folder.
  await until(
    "its processes to end",
    async () => !(await world.run(["ps", "axww", "-o", "args="])).stdout.includes(`${basename(world.dir)}/tmp`),
  );
  assert.deepEqual([readdirSync(TMPDIR), readdirSync(world.home, { recursive: true })], [[], before]);
}, needs("git", "ps"));

scenario("without git, the demo leaves its second act out, says why, and succeeds", async (world) => {
  const { code, stdout } = await world.c2c(["demo", "--json"], { env: { PATH: pathWithout(world, "git") } });

  assert.equal(code, 0);
  const { steps, conflict } = JSON.parse(stdout);
  assertShape([steps.at(-1), conflict], [{ what: "ann wakes and reads it" }, { skipped: /git 2\.38 .*not installed/ }]);
});
