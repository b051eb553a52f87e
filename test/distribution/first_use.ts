// Takes about 55 s on 1.5 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PROJECT, run } from "../../scripts/run.ts";
import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import { World } from "../support/world.ts";
import { SCRIPT, serve, succeed, useInstalled, User } from "./installed.ts";

const REAL = needs("claude", "tmux", "git", "ps", "curl");

/** Clones the last commit beside a copy of Deno, runs a task there, and deletes both. */
async function inAClone(world: World, task: string[], more = {}) {
  const folder = Deno.makeTempDirSync({ dir: world.dir });
  const [clone, deno] = [join(folder, "clone"), join(folder, "deno")];
  await world.git(folder, "-c", "safe.directory=*", "clone", "-q", "--depth=1", pathToFileURL(PROJECT).href, clone);
  Deno.copyFileSync(Deno.execPath(), deno);
  // There is no network here, so the libraries come from the cache, which files them under their registry.
  const { denoDir } = JSON.parse(await run(Deno.execPath(), ["info", "--json"]));
  const registry = await run("npm", ["config", "get", "registry"]);
  const env = { DENO_DIR: denoDir, NPM_CONFIG_REGISTRY: registry, ...more };
  const output = await succeed(world, [deno, "task", ...task], { cwd: clone, env });
  Deno.removeSync(folder, { recursive: true });
  return output;
}

async function assertUsable(world: World) {
  assert.notEqual((await world.run(["sh", "-c", "command -v deno"])).code, 0);
  const cwd = await world.repo();
  const user = new User(world, { cwd });
  await user.ok(["demo"]);
  Deno.mkdirSync(join(world.home, ".claude"));
  await user.ok(["install", "--yes"]);

  const claude = await new ClaudeRig(world).start({ cwd, script: () => "Awake now" });
  const receipt = await user.send(await user.wakeable("claude"), "the first message");

  await claude.model.waitFor("the first message");
  await claude.waitFor("Awake now");
  await user.untilSeen(receipt);
}

Deno.test("with no checkout and no Deno, the demo runs, `c2c install` works and Claude Code wakes", REAL, async (t) => {
  await using fromArchive = new World(), fromClone = new World();
  for (const world of [fromArchive, fromClone]) useInstalled(world);
  const release = join(fromArchive.dir, "release");
  // Side by side, since each bundles all of c2c.
  const [, installing] = await Promise.all([
    inAClone(fromArchive, ["package", release]),
    // With Deno in place of the runtime, a binary is compiled that answers `--version` and is no c2c.
    inAClone(fromClone, ["install"], { DENORT_BIN: Deno.execPath() }),
  ]);
  assert.match(installing, /has failed its trial[^]*the bundle is installed/);

  await t.step("from the archive, by the install script", async () => {
    await succeed(fromArchive, ["sh", SCRIPT], { env: { C2C_DOWNLOAD_URL: serve(fromArchive, release) } });
    Deno.removeSync(release, { recursive: true });
    await assertUsable(fromArchive);
  });
  await t.step("after `deno task install`", () => assertUsable(fromClone));
});
