// How c2c finds, names and replaces its own program.
// Takes about 15 s on 0.8 cores.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeSimulatedBinary } from "../../scripts/simulated_binary.ts";
import { portableLauncherScript } from "../../src/platform/launcher_script.ts";
import { Hooked } from "../claude/hooked.ts";
import { LIB, SIMULATED_LIB } from "../support/build.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Monitor } from "../support/monitor.ts";
import { Peer, peers } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";

function binaryIn(folder: string) {
  cpSync(SIMULATED_LIB, join(folder, "lib"), { recursive: true });
  return writeSimulatedBinary(folder);
}

function bundleIn(folder: string) {
  cpSync(LIB, join(folder, "lib"), { recursive: true });
  Deno.symlinkSync(Deno.execPath(), join(folder, "deno"));
  Deno.writeTextFileSync(join(folder, "c2c"), portableLauncherScript(), { mode: 0o755 });
  return join(folder, "c2c");
}

const FORMS = {
  "the bundle": { unpack: bundleIn, env: {} },
  "the binary on Linux": { unpack: binaryIn, env: {} },
  "the binary on a Mac": { unpack: binaryIn, env: { C2C_SIMULATED_MAC: "1" } },
};

/** Installs a version as a package manager does, behind one link on the PATH, and gives the version's own path. */
function brew(world: World, version: string, unpack: (folder: string) => string) {
  const program = unpack(join(world.dir, "Cellar", version)), link = join(world.dir, "bin/c2c");
  Deno.mkdirSync(dirname(link), { recursive: true });
  Deno.symlinkSync(program, `${link}.new`);
  Deno.renameSync(`${link}.new`, link);
  world.env.PATH = `${dirname(link)}:/usr/bin:/bin`;
  return { program, link };
}

for (const [form, { unpack, env }] of Object.entries(FORMS)) {
  scenario(`hooks and a monitor outlast a package manager's upgrade of ${form}`, async (world) => {
    Object.assign(world.env, env);
    const { program, link } = brew(world, "1.0", unpack), offPath = { PATH: "/usr/bin:/bin" };
    const [ann, bob] = await peers(world, "ann", "bob");
    const verdict = async (c2c: string, ...flags: string[]) =>
      JSON.parse((await world.run([c2c, "doctor", "--json", ...flags])).stdout).findings
        .find(({ check }) => check === "install").code;
    await world.run([program, "install", "claude"], { env: offPath });
    assert.equal(await verdict(link), "VERSIONED");
    assert.equal(await verdict(program, "--fix"), "OK");
    assert.equal((await world.run([link, "install", "claude"], { env: offPath })).stdout, "Nothing to change.\n");
    const claude = await Hooked.start(world), monitor = new Monitor(world.spawn([link, "monitor", "--json"], bob));
    await monitor.event("monitor.ready");

    brew(world, "2.0", unpack);
    await until(
      "the monitor to move",
      () => processesOf(world).some(({ command }) => /2\.0.*main\.js monitor/.test(command)),
    );
    Deno.removeSync(dirname(program), { recursive: true });

    await claude.prompt();
    for (const alias of ["bob", claude.alias]) await ann.send(alias, "after the upgrade");
    assert.match((await claude.installedToolHook()).stdout, /after the upgrade/);
    await monitor.bodiesUpTo("after the upgrade");
    assert.equal(await verdict(link), "OK");
  });

  scenario(`called as c2c-mcp-server, ${form} is the server whatever its arguments`, async (world) => {
    Object.assign(world.env, env);
    const server = join(dirname(brew(world, "1.0", unpack).link), "c2c-mcp-server"), peer = new Peer(world);
    Deno.symlinkSync("c2c", server);
    const stdin = '{"jsonrpc":"2.0","id":1,"method":"ping"}\n';

    for (const args of [[], ["--cross-repo"]]) {
      assertShape(await peer.run([server, ...args], { stdin }), { code: 0, stdout: /"result":\{\}/ });
    }
    assert.match((await peer.run([server, "--help"])).stdout, /Usage: c2c mcp/);
  });
}
