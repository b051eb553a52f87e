// Takes about 40 s on 0.5 cores.
import assert from "node:assert/strict";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { collect, Machine, pairedMachines, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";

async function annAndBob(world: World) {
  const { laptop, server } = await pairedMachines(world, await Relay.start(world));
  const [ann, bob] = await Promise.all([Peer.register(laptop.world, "ann"), Peer.register(server.world, "bob")]);
  await ann.send("bob@server", "first");
  await collect(bob, 1);
  await laptop.untilAllStored();
  return { laptop, server, ann, bob };
}

/** A new machine with a copy of another's home folder. Both connectors are off. */
async function copyOf(world: World, original: Machine) {
  const copy = new Machine(world, "desk");
  await original.ok(["relay", "disconnect"]);
  assert.equal((await world.run(["cp", "-a", `${original.world.home}/.`, copy.world.home])).code, 0);
  copy.takeHostIdFrom("the new machine");
  return copy;
}

scenario("a second store of one user pairs beside the first", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  const env = { C2C_STATE_HOME: `${laptop.world.home}/work` };
  const { code } = await laptop.json(["relay", "pair", "--name", "work"], { env });
  await server.ok(["relay", "pair", code, "--name", "server"]);
  const cat = await Peer.register(laptop.world, "cat", { env });
  await cat.send("bob@server", "from the second");
  await ann.send("bob@server", "from the first");
  await bob.send("cat@work", "to the second");
  await bob.send("ann@laptop", "to the first");
  assert.deepEqual((await collect(bob, 2)).sort(), ["from the first", "from the second"]);
  assert.deepEqual([await collect(ann, 1), await collect(cat, 1)], [["to the first"], ["to the second"]]);
});

scenario("a copied home stays off the relay while the original is on it, until it pairs", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  const desk = await copyOf(world, laptop), cat = await Peer.register(desk.world, "cat");
  await laptop.ok(["relay", "connect"]);
  await ann.send("bob@server", "the original is on");
  await collect(bob, 1);
  const { message_id } = await cat.send("bob@server", "from the copy");
  await desk.ok(["relay", "connect"]);
  assertShape(await collect(cat, 1), [/not delivered: Another store.*same key.*c2c relay pair/]);
  assertShape(await cat.json(["trace", message_id]), { copies: [{ state: "returned" }] });
  assertShape(await desk.diagnosis(), { code: "COPIED" });

  await desk.pairWith(server);
  await cat.send("bob@server", "from the copy, paired");
  await ann.send("bob@server", "from the original");
  await bob.send("cat@desk", "to the copy");
  await bob.send("ann@laptop", "to the original");
  assert.deepEqual((await collect(bob, 2)).sort(), ["from the copy, paired", "from the original"]);
  assert.deepEqual([await collect(ann, 1), await collect(cat, 1)], [["to the original"], ["to the copy"]]);
});

scenario("a copy that pairs at once does not take the original's place", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  const desk = await copyOf(world, laptop);
  await laptop.ok(["relay", "connect"]);
  await ann.send("bob@server", "the original is on");
  await collect(bob, 1);
  await desk.pairWith(server);
  assertShape(await server.json(["relay", "machines"]), [{ name: "laptop" }, { name: "desk" }]);
});

scenario(
  "two copies that take turns lose nothing, and the one that comes second to the relay leaves",
  async (world) => {
    const { laptop, server, ann, bob } = await annAndBob(world);
    const desk = await copyOf(world, laptop), cat = await Peer.register(desk.world, "cat");
    await ann.send("bob@server", "written before the copy's");
    await cat.send("bob@server", "from the copy");
    await desk.ok(["relay", "connect"]);
    assert.deepEqual(await collect(bob, 1), ["from the copy"]);
    await desk.ok(["relay", "disconnect"]);
    await ann.send("bob@server", "written after the copy's");

    // The server gets both in one packet, before it has told the original anything.
    await server.ok(["relay", "disconnect"]);
    await laptop.ok(["relay", "connect"]);
    assertShape(await laptop.diagnosis(), { code: "OFFLINE" });
    await server.ok(["relay", "connect"]);
    assert.deepEqual(await collect(bob, 2), ["written before the copy's", "written after the copy's"]);

    await desk.ok(["relay", "connect"]);
    await until("the copy to leave", async () => /same key/.test((await desk.json(["relay", "machines"]))[0].problem));
    await laptop.ok(["relay", "disconnect"]);
    await desk.ok(["relay", "connect"]);
    await cat.send("bob@server", "now that the original is gone");
    assert.deepEqual(await collect(bob, 1), ["now that the original is gone"]);
  },
);

scenario("a home that has moved keeps working, and so does a store restored from a backup", async (world) => {
  const { laptop, ann, bob } = await annAndBob(world);
  await laptop.ok(["relay", "disconnect"]);
  await ann.send("bob@server", "waiting at the move");
  const desk = await copyOf(world, laptop), cat = await Peer.register(desk.world, "cat");
  await world.run(["rm", "-r", `${laptop.world.home}/.c2c`, `${laptop.world.home}/.config`]);
  const shell = async (line: string) => assert.equal((await desk.world.run(["sh", "-ec", line])).code, 0);
  await shell("cp -a .c2c backup");
  const exchange = async (text: string) => {
    await cat.send("bob@server", text);
    await desk.ok(["relay", "connect"]);
    await bob.send("cat@laptop", text);
    assert.deepEqual(await collect(cat, 1), [text]);
    await desk.untilAllStored();
    return await bob.poll();
  };
  assert.deepEqual(await exchange("after the move"), ["waiting at the move", "after the move"]);

  await desk.ok(["relay", "disconnect"]);
  await shell("rm -r .c2c; mv backup .c2c");
  assert.deepEqual(await exchange("after the restore"), ["after the restore"]);
});
