import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { type Machine, pairedMachines, Relay } from "../support/relay.ts";
import { until } from "../support/world.ts";

const ORIGIN = "git@example.org:team/app.git";

/** Makes a machine hear who runs on the other. */
async function hearOf(machine: Machine, alias: string) {
  const isListed = async () => (await machine.json(["list", "--relay"])).peers.some((row) => row.alias === alias);
  await until(`${alias} to be listed`, isListed);
}

scenario("send-all reaches clones of a hosted origin, and no project that only looks the same", async (world) => {
  const { laptop, server } = await pairedMachines(world, await Relay.start(world));
  // Both machines see these folders, as two real ones may have the same paths.
  const places = {
    outside: world.home,
    bare: await world.repo("no-origin"),
    cloned: await world.repo("of-a-path", "/home/me/app"),
    tunnel: await world.repo("of-loopback", "ssh://git@localhost:2222/app"),
    hosted: await world.repo("hosted", ORIGIN),
  };
  const reached: Record<string, string[]> = {};
  const senders = [];
  for (const [name, cwd] of Object.entries(places)) {
    await Peer.register(server.world, `far-${name}`, { cwd });
    senders.push([name, await Peer.register(laptop.world, name, { cwd })] as const);
  }
  await hearOf(laptop, "far-hosted@server");

  for (const [name, sender] of senders) reached[name] = (await sender.json(["send-all", "deploy now"])).sent_to;

  assert.deepEqual(reached, { outside: [], bare: [], cloned: [], tunnel: [], hosted: ["far-hosted@server"] });
  // An older c2c broadcasts wherever the fingerprints are equal, so these must not be.
  const fingerprints = Object.fromEntries(
    (await laptop.json(["list", "--relay"])).peers.map((row) => [row.alias, row.repo_fp]),
  );
  assertShape(fingerprints, { "far-outside@server": "local-default", "far-bare@server": /^local-/ });
}, needs("git"));

scenario(
  "a broadcast for an agent that has just ended does not go to its namesake in another project",
  async (world) => {
    const { laptop, server } = await pairedMachines(world, await Relay.start(world));
    const [app, web] = [await world.repo("app", ORIGIN), await world.repo("web", "git@example.org:team/web.git")];
    const ann = await Peer.register(laptop.world, "ann", { cwd: app });
    const lead = await Peer.register(server.world, "lead", { cwd: app });
    await hearOf(laptop, "lead@server");
    await laptop.ok(["relay", "disconnect"]);
    await lead.kill();
    const stranger = await Peer.register(server.world, "lead", { cwd: web, sessionId: "other-lead" });

    assertShape(await ann.json(["send-all", "for app alone"]), { sent_to: ["lead@server"] });
    await laptop.ok(["relay", "connect"]);

    await until("the outbox to empty", async () => (await laptop.json(["relay", "machines"]))[0].waiting === 0);
    assert.deepEqual([await stranger.peek(), await lead.peek()], [[], ["for app alone"]]);
  },
  needs("git"),
);
