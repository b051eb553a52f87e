// Takes about 15 s on 0.7 cores.
import assert from "node:assert/strict";
import { assertShape, scenario } from "../support/checks.ts";
import { contents, Peer } from "../support/peer.ts";
import { collect, Machine, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";
import { send } from "./keys.ts";
import { Meddler } from "./meddler.ts";

/** A server that has paired first, so that its host id leads to it. */
async function annAndBob(world: World, relay: { url: string }) {
  const server = await Machine.on(world, relay, "server"), laptop = await Machine.on(world, relay, "laptop");
  await server.pairWith(laptop);
  const [ann, bob] = [await Peer.register(laptop.world, "ann"), await Peer.register(server.world, "bob")];
  const to_alias = `bob@${(await server.json(["host-id"])).host_id}`;
  const write = (content: string) =>
    send(relay, { path: "/send", method: "POST", body: JSON.stringify({ from_alias: "eve", to_alias, content }) });
  return { server, ann, bob, write };
}

scenario("plain mail past 1,000 unread arrives later or is refused, and blocks no paired mail", async (world) => {
  const { server, ann, bob, write } = await annAndBob(world, await Relay.start(world));
  const accepted: string[] = [];
  let answer;
  while ((answer = await write(`${accepted.length}`)).ok) accepted.push(`${accepted.length}`);
  assertShape(answer, { status: 429, error_code: "mailbox_full" });
  await ann.send("bob@server", "paired");
  await until("the paired mail", async () => (await bob.peek()).includes("paired"));
  await until("the relay to be told", async () => {
    const { ok, error } = await write(`${accepted.length}`);
    if (ok) accepted.push(`${accepted.length}`);
    return /too much unread mail/.test(error);
  });
  assertShape((await server.json(["doctor", "--relay"])).findings.at(-2), { code: "HELD", message: /of bob$/ });

  await server.killConnector();
  const bodies: string[] = [];
  await until("all of it", async () => {
    const batch = contents(await bob.json(["poll-inbox"])).filter((body) => body !== "paired");
    assert.ok(batch.length <= 1000);
    return bodies.push(...batch) >= accepted.length;
  });
  assert.deepEqual(bodies, accepted);
  await until("the relay to take more", async () => (await write("again")).ok);
});

scenario("strangers cannot fill the mailbox of a machine that is off", async (world) => {
  const relay = await Relay.start(world, { flags: ["--rate-limit", "100000"] });
  const { server, ann, write } = await annAndBob(world, relay);
  await server.ok(["relay", "disconnect"]);
  await Promise.all(Array.from({ length: 50 }, async () => {
    while ((await write("x")).ok);
  }));
  assertShape(await write("x"), { status: 429, error: /limit of 5000/ });
  const stored = await relay.sealedCount();
  await ann.send("bob@server", "paired");
  await until("the relay to store it", async () => await relay.sealedCount() > stored);
});

scenario("a plain body over the limit arrives as several messages", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const { bob } = await annAndBob(world, meddler);
  const content = "a" + "🌍".repeat(300_000);
  const message = { message_id: "long", from_alias: "eve", to_alias: "bob", content, ts: 1 };
  meddler.inject([{ type: "plain", from: null, message }]);
  assert.ok((await collect(bob, 2)).join("") === content);
});
