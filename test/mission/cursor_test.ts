// Takes about 5 s on 1 cores.
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { boundPair, CHANNEL, gateway, Mission, privateFile, Proxy } from "./stage.ts";

scenario("a cursor past the end of the log is refused, and one at its end is not", async (world) => {
  const mission = await Mission.create(world, await gateway(world));
  const [ann, bob] = await Promise.all([mission.join("ann"), mission.join("bob")]);
  await ann.send(crypto.randomUUID(), "earlier");
  const end = (await bob.json("observations")).next_cursor, beyond = String(Number(end) + 1);
  const config = mission.config(ann, CHANNEL);
  assertRefused(
    await bob.run("bind", "--config-file", privateFile(world, { ...config, after: beyond })),
    /past the end/,
  );
  assertRefused(await mission.owner.run("observations", "--after", beyond), /past the end/);
  await mission.bind(bob, { ...config, after: end });
  const sent = await ann.send(bob.route, "later");
  assertShape(await bob.json("poll"), { saved: [sent], ignored: 0 });
});

scenario("a receiver misses nothing when the log gives its cursors out again", async (world) => {
  const proxy = new Proxy(world, await gateway(world));
  const { sender, receiver } = await boundPair(world, proxy.url);
  const [first, second] = [await sender.send(receiver.route, "one"), await sender.send(receiver.route, "two")];
  // Until the proxy lets pages through unchanged, the log seems to hold the first event where the second one is.
  proxy.spoil = (_, page: Json) => ({
    ...page,
    observations: [{ ...page.observations[0], cursor: page.next_cursor }],
  });
  assertShape(await receiver.json("poll"), { saved: [first] });
  proxy.spoil = (_, page) => page;
  assertShape(await receiver.json("poll"), { saved: [second] });

  const inbox = receiver.read("wake/inbox.json");
  for (const anchor of [{ ...inbox.anchor, cursor: "500" }, undefined]) {
    receiver.write("wake/inbox.json", { ...receiver.read("wake/inbox.json"), cursor: "500", anchor });
    const sent = await sender.send(receiver.route, "after the log has shrunk");
    assertShape(await receiver.json("poll"), { saved: [sent] });
  }
});
