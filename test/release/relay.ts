// Part of `deno task upgrade`: machines and relays of the last release, beside those of this build.
import assert from "node:assert/strict";
import { request } from "../relay/rooms_stage.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { collect, Machine, Nats, Relay, startNginx } from "../support/relay.ts";
import { C2C, type RunOptions, type World } from "../support/world.ts";
import { RELEASED } from "./released.ts";

class OlderMachine extends Machine {
  override c2c(args: string[], options?: RunOptions) {
    return this.world.run([RELEASED, ...args], options);
  }
}

class OlderPeer extends Peer {
  override c2c(args: string[], options?: RunOptions) {
    return this.run([RELEASED, ...args], options);
  }
}

/** Ann's machine runs this build, and Bob's the release. */
async function annAndBob(world: World, relay: { url: string }) {
  const laptop = await Machine.on(world, relay, "laptop"), server = new OlderMachine(world, "server");
  await server.ok(["relay", "setup", "--url", relay.url]);
  await laptop.pairWith(server);
  const ann = await Peer.register(laptop.world, "ann"), bob = new OlderPeer(server.world);
  await bob.ok(["register", "--alias", "bob"]);
  return { laptop, ann, bob };
}

const OBSTACLES = {
  "a stock nginx": async (world: World, program: string) => startNginx(world, await Relay.start(world, { program })),
  "a NATS that carries 512 KB": async (world: World, program: string) =>
    Relay.start(world, { program, nats: await Nats.start(world, 1, "max_payload: 512KB") }),
};

for (const [build, program] of Object.entries({ released: RELEASED, current: C2C })) {
  for (const [obstacle, start] of Object.entries(OBSTACLES)) {
    scenario(`an older machine exchanges mail and asks through the ${build} relay, with ${obstacle}`, async (world) => {
      const { laptop, ann, bob } = await annAndBob(world, await start(world, program));
      for (const [asker, asked, address] of [[ann, bob, "bob@server"], [bob, ann, "ann@laptop"]] as const) {
        const { message_id } = await asker.json(["ask", address, "Which port?"]);
        assert.deepEqual(await collect(asked, 1), ["Which port?"]);
        await asked.ok(["ack", message_id, "8080"]);
        assert.deepEqual([await collect(asker, 1), await asker.json(["asks"])], [["8080"], []]);
      }

      const stdin = "x".repeat(800_000);
      await ann.ok(["send", "bob@server", "--stdin"], { stdin });
      await ann.send("bob@server", "after it");
      if (program === C2C) assert.ok((await collect(bob, 2)).join() === `${stdin},after it`);
      else {
        assert.deepEqual(await collect(bob, 1), ["after it"]);
        assertShape(await collect(ann, 1), [/not delivered: it is too large for the relay/]);
      }
      assertShape(await laptop.diagnosis(), { status: "ok" });
    }, needs("nginx", "nats-server"));
  }
}

scenario("two copies of a home that take turns lose nothing to an older machine", async (world) => {
  const { laptop, ann, bob } = await annAndBob(world, await Relay.start(world, { program: RELEASED }));
  const desk = new Machine(world, "desk");
  await laptop.ok(["relay", "disconnect"]);
  await world.run(["cp", "-a", `${laptop.world.home}/.`, desk.world.home]);
  await ann.send("bob@server", "earlier");
  await (await Peer.register(desk.world, "cat")).send("bob@server", "from the copy");
  await desk.ok(["relay", "connect"]);
  assert.deepEqual(await collect(bob, 1), ["from the copy"]);
  await desk.ok(["relay", "disconnect"]);
  await ann.send("bob@server", "later");
  await laptop.ok(["relay", "connect"]);
  assert.deepEqual(await collect(bob, 2), ["earlier", "later"]);
});

scenario(
  "an older machine takes a reply and mail that can expire, and shows a retraction as a notice",
  async (world) => {
    const { ann, bob } = await annAndBob(world, await Relay.start(world, { program: RELEASED }));
    const question = await bob.json(["ask", "ann@laptop", "Which port?"]);
    assert.deepEqual(await collect(ann, 1), ["Which port?"]);
    await ann.ok(["reply", question.message_id, "8080"]);
    const ask = await ann.json(["ask", "bob@server", "Deploy it"]);
    await ann.send("bob@server", "for now", "--expires", "1h");
    assert.deepEqual([await collect(bob, 3), (await bob.json(["asks"])).length], [["8080", "Deploy it", "for now"], 1]);

    await ann.ok(["retract", ask.message_id]);

    assertShape(await collect(bob, 1), [/has retracted the ask/]);
    assert.deepEqual(await bob.json(["asks"]), []);
  },
);

scenario("whoever tries to join a room of an older machine is told to upgrade that", async (world) => {
  const { ann, bob } = await annAndBob(world, await Relay.start(world));
  await bob.ok(["rooms", "join", "ops"]);
  assert.match(await request(ann, "join", "ops@server"), /too old to share rooms: upgrade c2c there/);
  await ann.send("bob@server", "mail still goes");
  assert.deepEqual(await collect(bob, 1), ["mail still goes"]);
});
