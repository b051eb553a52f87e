// Each link here is the test's own, so that these hold however the tests are started.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Harness } from "../attach/harness.ts";
import { Hooked } from "../claude/hooked.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { moveBehindLink, stateHome } from "../support/layout.ts";
import { Monitor } from "../support/monitor.ts";
import { Peer, peers } from "../support/peer.ts";
import { Machine, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";

const LINKED = {
  "HOME": (world: World) => world.home,
  "the state home": stateHome,
  "a folder in the state home": (world: World) => join(stateHome(world), "locks"),
};

scenario("the demo runs with TMPDIR behind a link, as on every Mac", async (world) => {
  const TMPDIR = moveBehindLink(world, join(world.dir, "tmp"));

  const { code, stdout, stderr } = await world.c2c(["demo"], { env: { TMPDIR } });

  assert.deepEqual([code, stderr], [0, ""]);
  assert.match(stdout, /ann wakes and reads it/);
});

for (const [what, pathIn] of Object.entries(LINKED)) {
  scenario(`a monitor shows mail, and makes way for another, where ${what} is a link`, async (world) => {
    moveBehindLink(world, pathIn(world));
    const [ann, bob] = await peers(world, "ann", "bob");
    const first = await Monitor.start(bob);

    await ann.send("bob", "through the link");

    assert.deepEqual(await first.bodiesUpTo("through the link"), ["through the link"]);
    await Monitor.start(bob, "--force");
    assert.equal(await first.ended, 0);
  });
}

scenario("the connector carries mail, and stops, where HOME or its own folder is a link", async (world) => {
  const relay = await Relay.start(world);
  const [laptop, server] = [new Machine(world, "laptop"), new Machine(world, "server")];
  moveBehindLink(laptop.world, laptop.world.home);
  moveBehindLink(server.world, join(stateHome(server.world), "relay"));
  for (const machine of [laptop, server]) await machine.ok(["relay", "setup", "--url", relay.url]);
  await laptop.pairWith(server);
  const ann = await Peer.register(laptop.world, "ann"), bob = await Harness.start(server.world, "bob");

  await ann.send("bob@server", "through the link");

  assertShape(await bob.wake(), { text: /through the link/ });
  for (const machine of [laptop, server]) {
    await machine.ok(["relay", "disconnect"]);
    await until("the connector to leave", () => machine.connectors().length === 0);
  }
});

scenario(
  "a session whose client names its folder through a link is listed there, under the name set for it",
  async (world) => {
    const cwd = moveBehindLink(world, join(world.dir, "notes"));
    const ann = await Peer.register(world, "ann", { cwd });
    await ann.ok(["install", "claude", "--alias", "lead"]);

    await Hooked.start(world, { cwd });

    assert.deepEqual(aliases(await ann.json(["list"])), ["ann", "lead"]);
  },
);

scenario("a sandbox is told the real path of a linked state home, and otherwise its short one", async (world) => {
  const HOME = Deno.realPathSync(world.home), user = new Peer(world, { env: { HOME } });
  const allowed = async () => {
    await user.ok(["install", "claude"]);
    return JSON.parse(Deno.readTextFileSync(join(HOME, ".claude/settings.json"))).sandbox.filesystem.allowWrite;
  };
  assert.deepEqual(await allowed(), ["~/.c2c"]);

  moveBehindLink(world, stateHome(world));

  assert.deepEqual(await allowed(), [Deno.realPathSync(stateHome(world))]);
});

scenario("clients that share one linked folder of skills keep them until the last is uninstalled", async (world) => {
  const shared = join(world.dir, "dotfiles"), skill = join(shared, "c2c/SKILL.md"), user = new Peer(world);
  const folders = { claude: ".claude", agy: ".gemini/config", codex: ".codex" };
  Deno.mkdirSync(shared);
  for (const [client, folder] of Object.entries(folders)) {
    Deno.mkdirSync(join(world.home, folder), { recursive: true });
    Deno.symlinkSync(shared, join(world.home, folder, "skills"));
    await user.ok(["install", client]);
  }

  for (const client of Object.keys(folders)) {
    const { findings } = JSON.parse((await user.c2c(["doctor", "--json"])).stdout);
    assert.deepEqual(findings.filter(({ check, status }) => check === "install" && status === "failure"), []);
    assert.ok(existsSync(skill), `before ${client} goes`);
    await user.ok(["uninstall", client]);
  }

  assert.deepEqual([...Deno.readDirSync(shared)], []);
});
