// Takes about 50 s on 0.4 cores.
import assert from "node:assert/strict";
import { PairingCode } from "../../src/relay/pairing_code.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { contents, type Json, Peer } from "../support/peer.ts";
import { freePort, Machine, pairedMachines, Relay } from "../support/relay.ts";
import { until } from "../support/world.ts";
import { caller } from "./keys.ts";
import { Meddler } from "./meddler.ts";

function waitForMail(peer: Peer, count: number) {
  return until(`${count} messages`, async () => (await peer.peek()).length >= count);
}

async function examine(machine: Machine): Promise<Json> {
  const { stdout, stderr } = await machine.c2c(["doctor", "--relay", "--json"]);
  assert.doesNotMatch(stdout + stderr, /t0ken|wr0ng|private_key/);
  return JSON.parse(stdout).findings.at(-1);
}

scenario("a code works once, for a short time, however it is typed", async (world) => {
  const relay = await Relay.start(world);
  const [laptop, server, third] = ["laptop", "server", "third"].map((name) => new Machine(world, name)) as Machine[];
  const pair = (machine: Machine, ...args: string[]) =>
    machine.c2c(["relay", "pair", ...args, "--relay-url", relay.url, "--name", machine.name]);
  assertRefused(await laptop.c2c(["relay", "pair"]), /No relay is configured/);

  const [code] = /(\w{5}-){3}\w{5}/.exec((await pair(laptop)).stdout)!;
  assertRefused(await pair(laptop, code), /enter it on the other machine/);
  assertRefused(await pair(server, code.slice(1)), /no pairing code/);
  assertRefused(await pair(server, `${code[0] === "A" ? "B" : "A"}${code.slice(1)}`), /wrong, used or expired/);
  const { fingerprint } = await laptop.json(["relay", "identity", "show"]);
  const paired = await pair(server, code.toLowerCase().replaceAll("-", " ").replaceAll("0", "o"));
  assert.ok(paired.stdout.includes(`Paired with laptop (${fingerprint})`), paired.stderr);
  assertRefused(await pair(third, code), /wrong, used or expired/);

  const brief = JSON.parse((await pair(third, "--expires", "1", "--json")).stdout);
  await until("the code to expire", () => Date.now() / 1000 > brief.expires_at + 1);
  assertRefused(await pair(server, brief.code), /wrong, used or expired/);
  assertShape(await server.json(["relay", "machines"]), [{ name: "laptop", online: true }]);
  await until("a connector with nobody to talk to to leave", () => third.connectors().length === 0);
});

scenario("a relay that swaps the keys in a pairing is noticed", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const [laptop, server] = [await Machine.on(world, meddler, "laptop"), await Machine.on(world, meddler, "server")];
  const { key } = await caller(meddler), guess = await PairingCode.random();
  const card = { key, sealKey: key, hostId: "0123456789ab", name: "laptop" };
  const [offer, answer] = [await guess.seal("offer", card), await guess.seal("answer", card)];

  meddler.onRequest = ({ path }, forward) =>
    path === "/pairings/claim" ? Response.json({ ok: true, sealed: offer }) : forward();
  const { code } = await laptop.json(["relay", "pair", "--name", "laptop"]);
  assertRefused(await server.c2c(["relay", "pair", code]), /not sealed with this code, so nothing is paired/);
  assert.deepEqual(await server.json(["relay", "machines"]), []);

  // The other way round: a forged answer, and the offer itself sent back, come before the true answer.
  let reflected = "";
  meddler.onRequest = async ({ path }, forward) => {
    const response = await forward();
    if (path === "/pairings/claim") reflected = (await response.clone().json()).sealed;
    return response;
  };
  meddler.onDeliveries = (deliveries) =>
    deliveries.flatMap((real) =>
      real.type === "pairing" ? [{ ...real, sealed: answer }, { ...real, sealed: reflected }, real] : [real]
    );
  await server.ok(["relay", "pair", code, "--name", "server"]);
  const { fingerprint } = await server.json(["relay", "identity", "show"]);
  assertShape(await laptop.json(["relay", "machines"]), [{ name: "server", fingerprint }]);
});

scenario("a relay that drops, repeats, reorders, reflects or alters packets only delays mail", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const { laptop, server } = await pairedMachines(world, meddler);
  const [ann, bob] = [await Peer.register(laptop.world, "ann"), await Peer.register(server.world, "bob")];
  const seen: Json[] = [];
  let stored = 0;
  meddler.onRequest = ({ path }, forward) =>
    path === "/packets" && [1, 4, 5].includes(++stored) ? Response.json({ ok: true }) : forward();
  meddler.onDeliveries = (deliveries) => {
    seen.push(...deliveries);
    const altered = deliveries.map((real) => ({
      ...real,
      sealed: real.sealed.replace(/.(?=.{30}$)/, (old: string) => old === "A" ? "B" : "A"),
    }));
    return [null, { type: "packet" }, ...altered, ...seen.slice(-6).reverse()];
  };
  const bodies = Array.from({ length: 8 }, (_, at) => `message ${at}`);
  for (const body of bodies) await ann.send("bob@server", body);
  await waitForMail(bob, bodies.length);
  assert.deepEqual(await bob.poll(), bodies);

  // The last packet is lost with nothing behind it to show the gap.
  meddler.onDeliveries = (deliveries) => deliveries;
  const { public_key } = await server.json(["relay", "identity", "show"]);
  await until("an empty outbox", async () => (await laptop.json(["relay", "machines"]))[0].waiting === 0);
  let isLost = false;
  meddler.onRequest = ({ path, body }, forward) =>
    path === "/packets" && body.to === public_key && !isLost ? Response.json({ ok: isLost = true }) : forward();
  meddler.inject([...seen, ...seen.map((delivery) => ({ ...delivery, from: public_key }))]);
  await ann.send("bob@server", "the last");
  await waitForMail(bob, 1);
  assert.deepEqual([await bob.poll(), await ann.poll(), isLost], [["the last"], [], true]);
});

scenario("the connector waits as long as Retry-After says", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const { laptop, server } = await pairedMachines(world, meddler);
  const [ann, bob] = [await Peer.register(laptop.world, "ann"), await Peer.register(server.world, "bob")];
  const attempts: number[] = [];
  meddler.onRequest = ({ path }, forward) =>
    path === "/packets" && attempts.push(Date.now()) === 1
      ? Response.json({ ok: false, error_code: "rate_limited", error: "Slow down" }, {
        status: 429,
        headers: { "Retry-After": "2" },
      })
      : forward();
  await ann.send("bob@server", "one");
  await ann.send("bob@server", "two");
  await waitForMail(bob, 2);
  assert.ok(attempts[1]! - attempts[0]! >= 2000);
});

scenario("mail from an unpaired key is labelled and wakes nobody; a revoked machine is refused", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const server = await Machine.on(world, meddler, "server"), laptop = await Machine.on(world, meddler, "laptop");
  await server.pairWith(laptop);
  const [ann, bob] = [await Peer.register(laptop.world, "ann"), await Peer.register(server.world, "bob")];
  await bob.ok(["config", "set", "autoWake", "true"]);
  const stranger = await Machine.on(world, meddler, "stranger");
  await stranger.ok(["relay", "identity", "init"]);
  const to = `bob@${(await server.json(["host-id"])).host_id}`;
  await stranger.ok(["relay", "dm", "send", "--alias", "ann", to, "trust me"]);
  await waitForMail(bob, 1);
  const [row] = await bob.json(["peek-inbox"]);
  assertShape(row, { from_alias: "ann@unpaired", source: "relay", unpaired: true });
  assertShape(await bob.json(["trace", row.message_id]), {
    copies: [{ reason: /not paired.*waits for the next turn/ }],
  });
  assert.match((await bob.ok(["poll-inbox"])).stdout, /ann@unpaired/);

  const packets: Json[] = [];
  meddler.onRequest = ({ path, body }, forward) => (path === "/packets" && packets.push(body), forward());
  await server.ok(["relay", "unpair", "laptop"]);
  assertRefused(await bob.c2c(["send", "ann@laptop", "hello"]), /laptop has been unpaired/);
  assertRefused(await laptop.c2c(["relay", "dm", "send", "--alias", "ann", to, "let me in"]), /Nobody has registered/);
  const { message_id } = await ann.send("bob@server", "after the revocation");
  await until(
    "the refusal",
    async () => /does not take mail/.test((await ann.json(["trace", message_id])).copies[0].reason),
  );
  assertShape(await examine(laptop), { code: "REVOKED" });
  assert.deepEqual(await bob.peek(), []);

  await laptop.ok(["relay", "unpair", "server"]);
  await server.pairWith(laptop);
  await waitForMail(bob, 1);
  assert.deepEqual(contents(await bob.json(["poll-inbox"])), ["after the revocation"]);
});

scenario("a revoked machine's mail is refused even if the relay passes it on", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const { laptop, server } = await pairedMachines(world, meddler);
  const desk = await Machine.on(world, meddler, "desk");
  await server.pairWith(desk);
  const [ann, bob, dan] = await Promise.all(
    [[laptop, "ann"], [server, "bob"], [desk, "dan"]].map(([{ world }, alias]: Json) => Peer.register(world, alias)),
  );
  const { public_key } = await laptop.json(["relay", "identity", "show"]);
  let isDelivered = false;
  meddler.onRequest = ({ path }, forward) => path === "/machine" ? Response.json({ ok: true }) : forward();
  await server.ok(["relay", "unpair", "laptop"]);
  meddler.onDeliveries = (deliveries) => {
    isDelivered ||= deliveries.some(({ from, sealed }) => from === public_key && sealed.length > 5000);
    return deliveries;
  };
  await ann.send("bob@server", "x".repeat(5000));
  await until("the relay to pass it on", () => isDelivered);
  await dan.send("bob@server", "from the desk");
  await waitForMail(bob, 1);
  assert.deepEqual(await bob.poll(), ["from the desk"]);
});

scenario("doctor --relay names a wrong URL, token or clock, and a changed key", async (world) => {
  const relay = await Relay.start(world, { token: "t0ken" });
  assertShape(await examine(new Machine(world, "new")), { code: "NO_RELAY" });
  assertShape(await examine(await Machine.on(world, { ...relay, token: "wr0ng" }, "keyless")), { code: "TOKEN" });
  const { laptop, server } = await pairedMachines(world, relay);
  assertShape(await examine(laptop), { status: "ok", message: /server answers/ });

  const withSetup = async (...flags: string[]) => (await laptop.ok(["relay", "setup", ...flags]), examine(laptop));
  assertShape(await withSetup("--url", `http://127.0.0.1:${freePort()}`), { code: "URL", message: /Cannot reach/ });
  assertShape(await withSetup("--url", `${relay.url}/api`), { code: "URL" });
  const late = new Meddler(world, relay);
  late.onRequest = () => Response.json({ ok: true, time: Date.now() / 1000 - 600 });
  assertShape(await withSetup("--url", late.url), { code: "CLOCK", message: /(59\d|60\d) s ahead of the relay's/ });
  assertShape(await withSetup("--url", relay.url, "--token", "wr0ng"), { code: "TOKEN" });
  assertShape(await withSetup("--token", "t0ken"), { status: "ok" });

  const { fingerprint } = await server.json(["relay", "identity", "init", "--force"]);
  assertShape(await examine(server), { code: "KEY", message: /This machine's key has changed/ });
  await until(
    "the new key to be enrolled",
    async () => (await server.json(["relay", "machines"]))[0].problem?.includes("key has changed"),
  );
  const changed = await examine(laptop);
  assertShape(changed, { status: "failure", code: "KEY", message: /The key of server has changed/ });
  assert.ok(changed.message.includes(fingerprint));

  const [ann, bob] = [await Peer.register(laptop.world, "ann"), await Peer.register(server.world, "bob")];
  await ann.send("bob@server", "kept meanwhile");
  await laptop.ok(["relay", "unpair", "server"]);
  await laptop.pairWith(server);
  await waitForMail(bob, 1);
});
