// Takes about 30 s on 0.5 cores.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { collect, Nats, pairedMachines, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";
import { caller, inbox, send } from "./keys.ts";

async function annAndBob(world: World, relay: Relay) {
  const { laptop, server } = await pairedMachines(world, relay);
  const [ann, bob] = await Promise.all([Peer.register(laptop.world, "ann"), Peer.register(server.world, "bob")]);
  return { laptop, server, ann, bob };
}

function account(limits: string, password = "s3cret") {
  return `accounts { A { users: [{ user: me, password: ${password} }], jetstream: ${limits} } }`;
}

function loggedIn({ urls, folder }: Nats) {
  return { urls: urls.replace("//", "//me:s3cret@"), folder };
}

function untilHealth(relay: Relay, status: number) {
  return until(`health ${status}`, async () => (await send(relay, { path: "/health" })).status === status);
}

const LIMITS = {
  "a NATS server": `jetstream { max_file_store: 1MB }\n${account("enabled")}`,
  "a NATS account": account("{ max_file: 1MB }"),
  "a NATS account with max_bytes_required": account("{ max_file: 3MB, max_bytes_required: true }"),
};

for (const [what, config] of Object.entries(LIMITS)) {
  scenario(`when ${what} is full, health says so and recipients can empty it`, async (world) => {
    const nats = loggedIn(await Nats.start(world, 1, config));
    const [relay, other] = [await Relay.start(world, { nats }), await Relay.start(world, { nats })];
    const { laptop, server, ann, bob } = await annAndBob(world, relay);
    await server.ok(["relay", "disconnect"]);
    const stored = await relay.sealedCount();
    await ann.send("bob@server", "before");
    await until("the relay to store it", async () => await relay.sealedCount() > stored);
    const cat = await caller(relay);
    await cat.client.request("POST /register", { body: inbox("cat") });
    let accepted = 0;
    for (const size of [100_000, 5000, 100, 1]) {
      const letter = { from_alias: "cat", to_alias: "cat", content: "x".repeat(size) };
      let answer;
      while ((answer = await send(relay, await cat.sign("POST", "/send", letter))).ok) accepted++;
      assertShape(answer, { status: 503, error_code: "storage_full" });
    }
    assertShape(await send(relay, { path: "/health" }), { status: 503, error_code: "storage_full" });
    assertShape(await send(relay, { path: "/ready" }), { status: 200 });
    assertShape(await laptop.diagnosis(), { code: "FULL" });

    const request = await cat.sign("GET", "/list");
    assertShape(await send(relay, request), { ok: true });
    assertShape(await send(relay, request), { error_code: "replayed" });
    assertShape(await send(other, request), { error_code: "replayed" });

    await ann.send("bob@server", "y".repeat(5000));
    await server.ok(["relay", "connect"]);
    await until("the mail that was there", async () => (await bob.peek()).includes("before"));
    const { messages } = await cat.client.request("POST /poll_inbox", { body: inbox("cat") });
    assert.equal(messages.length, accepted);
    await untilHealth(relay, 200);
    assert.deepEqual(await collect(bob, 2), ["before", "y".repeat(5000)]);
  }, needs("nats-server"));
}

scenario("when the disk under SQLite is full, health says so and mail can still be read", async (world) => {
  const mount = 'for folder; do :; done; mount -t tmpfs -o size=1m none "$folder" && exec "$@"';
  const relay = await Relay.start(world, { prefix: ["unshare", "-rm", "sh", "-c", mount, "sh"] });
  const cat = await caller(relay), letter = { from_alias: "cat", to_alias: "cat", content: "x".repeat(20_000) };
  await cat.client.request("POST /register", { body: inbox("cat") });
  let accepted = 0;
  while ((await send(relay, await cat.sign("POST", "/send", letter))).ok) accepted++;
  assertShape(await send(relay, { path: "/health" }), { status: 503, error_code: "storage_full" });
  const { messages } = await cat.client.request("POST /peek_inbox", { body: inbox("cat") });
  assert.ok(accepted > 0 && messages.length === accepted);
}, needs("user namespaces"));

scenario("a message that NATS will never have room for comes back, and leaves nothing there", async (world) => {
  const nats = loggedIn(await Nats.start(world, 1, `max_payload: 128KB\n${account("{ max_file: 500KB }")}`));
  const { ann, bob } = await annAndBob(world, await Relay.start(world, { nats }));
  await ann.ok(["send", "bob@server", "--stdin"], { stdin: "x".repeat(380_000) });
  await ann.ok(["send", "bob@server", "--stdin"], { stdin: "y".repeat(250_000) });
  assertShape(await collect(ann, 1), [/not delivered: it is too large for the relay.*storage is full/]);
  assert.ok((await collect(bob, 1)).join() === "y".repeat(250_000));
}, needs("nats-server"));

scenario("a gateway outlasts a NATS that returns empty, or refuses its password for a while", async (world) => {
  const nats = await Nats.start(world, 1, account("enabled")), [node] = nats.nodes;
  const relay = await Relay.start(world, { nats: loggedIn(nats) });
  const { ann, bob } = await annAndBob(world, relay);
  for (const body of ["one", "two"]) await ann.send("bob@server", body);
  await collect(bob, 2);

  await node.stop();
  Deno.removeSync(`${nats.folder}/0`, { recursive: true });
  await node.start();
  await ann.send("bob@server", "after the loss");
  assert.deepEqual(await collect(bob, 1), ["after the loss"]);

  await node.stop();
  nats.configure(account("enabled", "another"));
  await node.start();
  await until("several refusals", () => node.output.split("authentication error").length > 4);
  await node.stop();
  nats.configure(account("enabled"));
  await node.start();
  await untilHealth(relay, 200);
  await bob.send("ann@laptop", "after the refusals");
  assert.deepEqual(await collect(ann, 1), ["after the refusals"]);
}, needs("nats-server"));

scenario("after a relay has lost its database, a machine that is off is not called revoked", async (world) => {
  const relay = await Relay.start(world);
  const { laptop, server, ann, bob } = await annAndBob(world, relay);
  await server.ok(["relay", "disconnect"]);
  await relay.stop();
  Deno.removeSync(relay.folder, { recursive: true });
  await relay.start();
  await ann.send("bob@server", "meanwhile");
  assertShape(await laptop.diagnosis(), { status: "warning", code: "OFFLINE", message: /has lost its data/ });
  await until("the cause", async () => /switch server on/.test((await laptop.json(["relay", "machines"]))[0].problem));
  await server.ok(["relay", "connect"]);
  assert.deepEqual(await collect(bob, 1), ["meanwhile"]);
});
