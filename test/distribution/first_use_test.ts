// Takes about 55 s on 1.5 cores.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PROJECT, run } from "../../scripts/run.ts";
import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, scenario } from "../support/checks.ts";
import { World } from "../support/world.ts";
import { succeed, useInstalled, User } from "./installed.ts";

const SCRIPT = join(PROJECT, "install.sh");
const REAL = needs("claude", "tmux", "git", "ps", "curl");

/** Clones the last commit beside a copy of Deno, runs a task there, and deletes both. */
async function inAClone(world: World, task: string[]) {
  const folder = Deno.makeTempDirSync({ dir: world.dir });
  const [clone, deno] = [join(folder, "clone"), join(folder, "deno")];
  await world.git(folder, "-c", "safe.directory=*", "clone", "-q", "--depth=1", pathToFileURL(PROJECT).href, clone);
  Deno.copyFileSync(Deno.execPath(), deno);
  // There is no network here, so the libraries come from the cache, which files them under their registry.
  const { denoDir } = JSON.parse(await run(Deno.execPath(), ["info", "--json"]));
  const registry = await run("npm", ["config", "get", "registry"]);
  const env = { DENO_DIR: denoDir, NPM_CONFIG_REGISTRY: registry };
  await succeed(world, [deno, "task", ...task], { cwd: clone, env });
  Deno.removeSync(folder, { recursive: true });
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

/** Serves a folder on loopback, and gives its address. */
function serve(world: World, folder: string) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    const path = join(folder, new URL(url).pathname);
    return existsSync(path) ? new Response(Deno.readFileSync(path)) : new Response(null, { status: 404 });
  });
  world.defer(() => server.shutdown());
  return `http://127.0.0.1:${server.addr.port}`;
}

Deno.test("with no checkout and no Deno, the demo runs, `c2c install` works and Claude Code wakes", REAL, async (t) => {
  await using fromArchive = new World(), fromClone = new World();
  for (const world of [fromArchive, fromClone]) useInstalled(world);
  const release = join(fromArchive.dir, "release");
  // Side by side, since each bundles all of c2c.
  await Promise.all([inAClone(fromArchive, ["package", release]), inAClone(fromClone, ["install"])]);

  await t.step("from the archive, by the install script", async () => {
    await succeed(fromArchive, ["sh", SCRIPT], { env: { C2C_DOWNLOAD_URL: serve(fromArchive, release) } });
    Deno.removeSync(release, { recursive: true });
    await assertUsable(fromArchive);
  });
  await t.step("after `deno task install`", () => assertUsable(fromClone));
});

scenario("the install script prefers the binary, and runs nothing whose checksum is wrong", async (world) => {
  const release = join(world.dir, "release"), name = `c2c-${Deno.build.target}.tar.gz`;
  Deno.mkdirSync(join(release, "c2c"), { recursive: true });
  Deno.writeTextFileSync(join(release, "c2c/c2c"), '#!/bin/sh\necho "ran: $*"\n', { mode: 0o755 });
  await succeed(world, ["tar", "-czf", name, "c2c"], { cwd: release });
  const sum = createHash("sha256").update(Deno.readFileSync(join(release, name))).digest("hex");
  const url = serve(world, release);
  const install = (sums: string, ...args: string[]) => {
    Deno.writeTextFileSync(join(release, "SHA256SUMS"), sums);
    return world.run(["sh", SCRIPT, "--from", `${url}/`, ...args]);
  };

  const both = `0  ${name.replace(".tar", "-bundle.tar")}\r\n${sum}  ${name}\r\n`;
  assert.match((await install(both, "--dest", "my bin")).stdout, /^ran: install self --dest my bin$/m);

  const altered = await install(`${"0".repeat(64)}  ${name}\n`);
  assertRefused(altered, /checksum.*nothing was installed/);
  assert.doesNotMatch(altered.stdout, /ran:/);
  assertRefused(await install(`${sum}  c2c-other.tar.gz\n`), /has no c2c for/);
  assertRefused(await install(both, "--from", `${url}/nowhere`), /Cannot download/);
  assertRefused(await install(both, "--dest"), /needs a value/);
  assertRefused(await world.run(["sh", SCRIPT]), /C2C_DOWNLOAD_URL/);
}, needs("curl"));
