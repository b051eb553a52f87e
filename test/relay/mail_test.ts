// Takes about 25 s on 0.6 cores.
import assert from "node:assert/strict";
import { Harness } from "../attach/harness.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Monitor } from "../support/monitor.ts";
import { type Json, Peer } from "../support/peer.ts";
import { freePort, Machine, pairedMachines, Relay, STORAGES } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";

async function annAndBob(world: World, storage: typeof STORAGES[number] = "sqlite") {
  const relay = await Relay.start(world, { storage, token: "t0ken" });
  const { laptop, server } = await pairedMachines(world, relay);
  const [ann, bob] = await Promise.all([Peer.register(laptop.world, "ann"), Peer.register(server.world, "bob")]);
  return { relay, laptop, server, ann, bob };
}

function nextMail(peer: Peer): Promise<Json[]> {
  return peer.json(["wait-inbox", "--timeout", "60"]);
}

for (const storage of STORAGES) {
  scenario(`on ${storage}, mail crosses sealed, whole and in order, and its receipt comes back`, async (world) => {
    const { relay, ann, bob } = await annAndBob(world, storage);
    const secret = "the launch code is marmalade";
    const sent = await ann.send("bob@server", secret, "--urgent");
    assertShape(sent, { to: "bob@server", source: "relay", delivery: { state: "queued" } });
    assertShape(await nextMail(bob), [{
      message_id: sent.message_id,
      from_alias: "ann@laptop",
      to_alias: "bob",
      source: "relay",
      unpaired: undefined,
      content: `⚠️ URGENT: ${secret}`,
    }]);
    assertShape(await ann.json(["wait", "--receipt-of", sent.message_id]), { status: "read" });

    await bob.send("ann@laptop", "noted", "--reply-to", sent.message_id);
    assertShape(await nextMail(ann), [{ from_alias: "bob@server", in_reply_to: sent.message_id }]);
    assertShape(await ann.json(["trace", sent.message_id]), { copies: [{ to: "bob@server", state: "answered" }] });

    // The largest body, of the characters that JSON makes longest.
    const largest = "\u0001".repeat(1024 * 1024 - 5) + "\0🌍";
    const { message_id } = await ann.json(["send", "bob@server", "--stdin"], { stdin: largest });
    await ann.send("bob@server", "after it");
    await until("both", async () => (await bob.peek()).length === 2);
    assert.ok((await bob.json(["read", message_id])).content === largest);
    assert.deepEqual(await bob.poll(), ["after it"]);

    for (const word of ["marmalade", btoa("marmalade"), "t0ken", "laptop", "bob-session"]) {
      assert.ok(!relay.traces().includes(word), `the relay holds "${word}"`);
    }
  }, needs("nats-server"));
}

scenario("list, broadcasts and waits reach across machines", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  const origin = "https://example.org/app.git";
  const [here, there] = await Promise.all([laptop.world.repo("app", origin), server.world.repo("clone", origin)]);
  const cat = await Peer.register(laptop.world, "cat", { cwd: here });
  const dan = await Peer.register(server.world, "dan", { cwd: there });
  await dan.ok(["task", "Fixing the build"]);

  assertShape(await cat.json(["list", "--relay"]), {
    relay_error: null,
    peers: [
      { alias: "cat" },
      { alias: "bob@server", alive: true, source: "relay", wake: { expected: false, reason: /no receiver/ } },
      { alias: "dan@server", task: "Fixing the build" },
    ],
  });
  assert.match((await cat.ok(["list", "--relay"])).stdout, /^dan@server .*Fixing the build/m);

  // Without a network, as in a sandbox, and as a tool, it is what the connector last heard.
  const remote = [{ alias: "bob@server", alive: true }, { alias: "dan@server", alive: true }];
  const offline = await cat.json(["list", "--relay", "--match", "@"], {
    env: { C2C_RELAY_URL: `http://127.0.0.1:${freePort()}` },
  });
  assertShape(offline, { peers: remote, relay_error: /Cannot reach/ });
  assertShape(await (await Harness.start(laptop.world, "eve")).ask("call", { name: "list_paired" }), remote);

  assertShape(await cat.json(["send-all", "--local", "only here"]), { sent_to: [] });
  assertShape(await cat.json(["send-all", "to the repository"]), { sent_to: ["dan@server"] });
  assertShape(await nextMail(dan), [{ from_alias: "cat@laptop", content: "to the repository" }]);

  assertShape(await ann.json(["wait", "--from", "bob@server"]), { status: "armed" });
  await dan.send("ann@laptop", "not this");
  await bob.send("ann@laptop", "this");
  assertShape(await ann.json(["wait", "--from", "bob@server", "--block"]), { message: { content: "this" } });
  assert.deepEqual([await ann.poll(), await bob.poll()], [["not this"], []]);
  assertRefused(
    await ann.c2c(["wait", "--from", "bob@sevrer"]),
    /No paired machine is called "sevrer": use one of server/,
  );
  assertShape(await ann.json(["health"]), { relay: { status: "green" } });
  assertShape(await ann.json(["whoami", "--keys"]), { relay: { configured: true, fingerprint: /^SHA256:/ } });
}, needs("git", "ps"));

scenario("an ask is answered, declined, passed on or withdrawn across machines", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  const [cat, dan] = await Promise.all([Peer.register(laptop.world, "cat"), Peer.register(server.world, "dan")]);
  const askBob = async (text: string): Promise<string> => {
    const { message_id } = await ann.json(["ask", "bob@server", text]);
    assertShape(await nextMail(bob), [{ ask_id: message_id, content: text }]);
    return message_id;
  };

  const blocked = ann.json(["ask", "bob@server", "Which port?", "--wait"]);
  await bob.ok(["ack", (await nextMail(bob))[0].ask_id, "8080"]);
  assertShape(await blocked, { outcome: "acked", answer: { content: "8080", from_alias: "bob@server" } });

  await bob.ok(["decline", await askBob("Deploy?"), "not on a Friday"]);
  assertShape(await nextMail(ann), [{ content: "Declined: not on a Friday" }]);

  const passed = await askBob("Review this");
  assertShape(await ann.json(["asks"]), [{ message_id: passed, holder: "bob@server", role: "asker" }]);
  assertRefused(await bob.c2c(["delegate", passed, "cat@laptop"]), /only within this one/);
  await bob.ok(["delegate", passed, "dan"]);
  await dan.ok(["ack", passed, "looks good"]);
  await until("the answer", async () => (await ann.peek()).includes("looks good"));
  assertShape(await ann.json(["poll-inbox"]), [{ content: /is now with dan/ }, { from_alias: "dan@server" }]);

  const withdrawn = await askBob("Write the docs");
  await ann.ok(["delegate", withdrawn, "cat"]);
  await until("the withdrawal", async () => (await bob.json(["asks"])).length === 0);
  await cat.ok(["ack", withdrawn, "done"]);
  assert.deepEqual([await ann.poll(), await ann.json(["asks"])], [["done"], []]);

  await dan.kill();
  await ann.ok(["ask", "dan@server", "Are you there?"]);
  assertShape(await nextMail(ann), [{ from_alias: "c2c-system@server", content: /dan has ended without answering/ }]);
  assert.equal((await ann.json(["asks"])).length, 1);
}, needs("ps"));

scenario("mail for nobody comes back, and an ephemeral body leaves both machines", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  const lost = await ann.json(["ask", "bbo@server", "hello?"]);
  assertShape(lost, { wake: { expected: false, reason: /comes back if nobody has that alias/ } });
  assertShape(await nextMail(ann), [{
    in_reply_to: lost.message_id,
    content: /not delivered: nobody there has that alias/,
  }]);
  assertShape(await ann.json(["trace", lost.message_id]), { copies: [{ state: "returned" }] });
  assert.deepEqual(await ann.json(["asks"]), []);

  const { message_id } = await ann.send("bob@server", "burn-after-reading", "--ephemeral");
  assertShape(await nextMail(bob), [{ content: "burn-after-reading" }]);
  await ann.ok(["wait", "--receipt-of", message_id]);
  for (const { world } of [laptop, server]) {
    await until("no trace", async () => (await world.run(["grep", "-r", "burn-after-reading", world.home])).code === 1);
  }
});

scenario("mail waits for a machine that is off, and a connector that has died comes back", async (world) => {
  const { laptop, server, ann, bob } = await annAndBob(world);
  await server.ok(["relay", "disconnect"]);
  await until("the connector to leave", () => server.connectors().length === 0);
  const { message_id } = await ann.send("bob@server", "for later");
  assertShape(await ann.json(["trace", message_id]), { copies: [{ state: "stored", reason: /on its way|outbox/ }] });
  assert.deepEqual([await bob.poll(), server.connectors()], [[], []]);
  assertShape(await bob.send("ann@laptop", "from the dark"), { wake: { expected: false, reason: /connector is off/ } });

  await laptop.killConnector();
  await server.ok(["relay", "connect"]);
  assertShape(await nextMail(ann), [{ content: "from the dark" }]);
  assertShape(await nextMail(bob), [{ content: "for later" }]);
  await until("one connector", () => laptop.connectors().length === 1);

  // From here on nothing runs on the server but what was already there.
  const monitor = await Monitor.start(bob);
  await server.killConnector();
  await ann.send("bob@server", "while all is idle");
  await monitor.bodiesUpTo("while all is idle");
});

scenario("mail sent to a host id before pairing goes once the machine is paired", async (world) => {
  const relay = await Relay.start(world);
  const [laptop, server] = await Promise.all([Machine.on(world, relay, "laptop"), Machine.on(world, relay, "server")]);
  const [ann, bob] = await Promise.all([Peer.register(laptop.world, "ann"), Peer.register(server.world, "bob")]);
  server.takeHostIdFrom("another-machine");
  const { host_id } = await server.json(["host-id"]);

  const { message_id, wake } = await ann.send(`bob@${host_id}`, "early");
  assert.match(wake.reason, /until `c2c relay pair`/);
  await laptop.pairWith(server);
  assertShape(await nextMail(bob), [{ content: "early" }]);
  assertShape(await ann.json(["wait", "--receipt-of", message_id]), { status: "read" });
  assertShape(await ann.send(`bob@${host_id}`, "late"), { to: "bob@server" });
});
