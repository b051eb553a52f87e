// Takes about 15 s on 0.7 cores.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { admit } from "../../src/mission/binding.ts";
import { wrap } from "../../src/mission/envelope.ts";
import { toStandardBase64 } from "../../src/mission/observations.ts";
import { OBSERVATION_SCHEMA, signerOf } from "../../src/mission/protocol.ts";
import { keyPairOf, requireIdentity } from "../../src/relay/identity.ts";
import { Sealer } from "../../src/relay/sealing.ts";
import { Harness } from "../attach/harness.ts";
import { boundPair, Proxy } from "../mission/stage.ts";
import { caller, inbox, send } from "../relay/keys.ts";
import { Meddler } from "../relay/meddler.ts";
import { scenario } from "../support/checks.ts";
import { type Json, Peer } from "../support/peer.ts";
import { type Machine, pairedMachines, Relay } from "../support/relay.ts";
import { until } from "../support/world.ts";
import { FRAMING, linesOf, mutationsOf, samples, SIGN_OF_A_BUG } from "./values.ts";

const UUID = "0b9f6a52-6a4e-4d0e-9d57-1c0b6f0f3a11", SOON = new Date(Date.now() + 3600_000).toISOString();

scenario("no signed request makes a relay fail", async (world) => {
  const relay = await Relay.start(world), ann = await caller(relay);
  const terms = { mission_id: UUID, title: "Release", objective: "Ship it", created_at: SOON };
  const { mission_digest } = await ann.client.request("POST /missions", { body: terms });
  const routes: Record<string, Json> = {
    "POST /register": { ...inbox("ann"), client_type: "cli" },
    "POST /send": { from_alias: "ann", to_alias: "ann", content: "hi", message_id: "m" },
    "POST /send_all": { from_alias: "bob", content: "hi" },
    "POST /poll_inbox": { ...inbox("ann"), will_ack: true },
    "POST /ack_inbox": { ...inbox("ann"), cursor: 1 },
    "PUT /machine": { host_id: "0123456789ab", accepts: [ann.key], refuses: [] },
    "POST /packets": { to: ann.key, sealed: "a.b" },
    "POST /signals": { to: ann.key, sealed: "a.b" },
    "POST /answers": { id: "q", sealed: "a.b" },
    "POST /pairings": { id: "p", sealed: "a.b", seconds: 60 },
    "POST /pairings/claim": { id: "p" },
    "POST /pairings/answer": { id: "p", sealed: "a.b" },
    "POST /missions": terms,
    [`POST /missions/${UUID}/grants`]: {
      grant_id: UUID,
      label: "a",
      scopes: ["read"],
      expires_at: SOON,
      token_sha256: "a".repeat(64),
    },
    [`POST /missions/${UUID}/accept`]: { mission_digest },
    [`POST /missions/${UUID}/observations`]: { signed: "{}", signature: `${"A".repeat(86)}==` },
  };
  const requests = Object.entries(routes).map(([route, body]) =>
    fc.tuple(fc.constant(route), fc.oneof(fc.constant(body), mutationsOf(body)))
  );
  const statuses = new Set<number>();
  for (const [route, body] of await samples(fc.oneof(...requests), 1500)) {
    const { status, error = "" } = await send(relay, await ann.sign(...route.split(" "), body));
    assert.ok(status < 500 && error.length < 500, `${route}: ${status} ${relay.output}`);
    statuses.add(status);
  }
  assert.ok([200, 400, 403].every((status) => statuses.has(status)));
});

scenario("no frame from a relay, and no packet from a paired machine, stops a connector", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const { laptop, server } = await pairedMachines(world, meddler);
  const ann = await Peer.register(laptop.world, "ann"), bob = await Harness.start(server.world, "bob");
  const { message_id: id } = await bob.ask("call", {
    name: "ask",
    arguments: { peer_name: "ann@laptop", query: "Well?" },
  });
  const sealerOf = ({ world }: Machine) =>
    Sealer.of(keyPairOf(requireIdentity(`${world.home}/.config/c2c/identity.json`)));
  const [theirs, ours] = [await sealerOf(laptop), await sealerOf(server)], from = theirs.own.key;
  const pids = () => [laptop, server].flatMap((machine) => machine.connectors()).map(({ pid }) => pid);
  const before = pids();

  const plain = { message_id: "m", from_alias: "eve", to_alias: "bob", content: "hi", ts: 1 };
  const frames = ["packet", "question", "pairing", "plain"].map((type) =>
    mutationsOf({ type, from, sealed: "AA.BB", id: "x", message: plain })
  );
  meddler.inject(await samples(fc.oneof(...frames), 500));

  const mail = {
    ...{
      type: "mail",
      id: "m",
      ts: 1,
      from: { alias: "ann", session: "s", client: "pi" },
      to: { alias: "bob", session: null },
    },
    ...{
      body: "hi",
      kind: "direct",
      tag: null,
      replyTo: id,
      conversationId: null,
      hop: 0,
      addressed: true,
      deferred: false,
    },
    ...{ ephemeral: false, free: false, expiresAt: 9e9, answer: "open" },
  };
  const items = [
    mail,
    mail,
    mail,
    ...["seen", "returned", "withdrawn"].map((type) => ({ type, id, to: "ann", reason: "no" })),
  ];
  const agent = {
    alias: "ann",
    session_id: "s",
    client_type: null,
    state: "alive",
    activity: null,
    task: "t",
    repo_fp: "r",
    wake: { expected: true, reason: "r" },
  };
  const packets = [
    ...(await samples(fc.oneof(...items.map(mutationsOf)), 600)).map((item, at) => ({
      ...{ type: "items", received: 0, after: at, round: "r" },
      items: [{ seq: at + 1, item: item?.id === "m" ? { ...item, id: `m${at}` } : item ?? null }],
    })),
    ...await samples(mutationsOf({ type: "state", received: 0, at: 9e9, gapIn: "r", roster: [agent] }), 200),
  ];
  for (const packet of packets) {
    meddler.inject([{ type: "packet", from, sealed: await theirs.seal(ours.own, packet ?? null) }]);
  }

  await ann.send("bob@server", "the real one");
  let shown = "";
  await until("the real message", async () => {
    const { text, ids } = await bob.ask("turn", { origin: "person" });
    assert.equal(text.match(FRAMING)?.length ?? 0, ids.length && 2 * ids.length + 2);
    await bob.ask("settle", { ids });
    await bob.ask("idle");
    return (shown += text).includes("the real one");
  });
  assert.ok(shown.split('source="relay"').length > 10);
  assert.deepEqual(pids(), before);
  await server.ok(["list", "--relay"]);
});

Deno.test("no event that the pinned peer signs is admitted unless it is a whole envelope for this route", async () => {
  const { signer, key } = await caller({ url: "" });
  const peer = signerOf(toStandardBase64(key), UUID), { public_key: _, ...ids } = peer;
  const scope = { mission_id: UUID, mission_digest: `sha256:${"a".repeat(64)}` };
  const binding = { ...scope, peer, route_id: UUID, grant_id: UUID, target: { kind: "" }, after: "0", expires_at: "" };
  const envelope = JSON.parse(wrap({ to: UUID, kind: "message", text: "hi" }));
  const statement = {
    schema: OBSERVATION_SCHEMA,
    ...scope,
    event_id: UUID,
    ...ids,
    created_at: SOON,
    text: JSON.stringify(envelope),
  };
  const events = fc.oneof(
    mutationsOf(statement),
    linesOf(mutationsOf(envelope)).map((text) => ({ ...statement, text })),
  );
  let admitted = 0;
  for (const signed of await samples(linesOf(events), 1500)) {
    const entry = await admit({ signed, signature: toStandardBase64(await signer.sign(signed)) }, binding);
    if (!entry) continue;
    admitted++;
    const { text, mission_id, grant_id } = JSON.parse(signed);
    assert.deepEqual([mission_id, grant_id, JSON.parse(text)], [UUID, UUID, { ...envelope, text: entry.text }]);
    assert.ok(typeof entry.text === "string" && [...text].length <= 1000);
  }
  assert.ok(admitted > 10);
});

scenario("no answer from a mission's relay crashes a poll, or puts in its inbox what was not sent", async (world) => {
  const proxy = new Proxy(world, (await Relay.start(world)).url);
  const { sender, receiver } = await boundPair(world, proxy.url);
  await sender.send(receiver.route, "the real one");
  for (const at of await samples(fc.nat(1000), 25)) {
    proxy.spoil = async (_, answer) => (await fc.sample(mutationsOf(answer), { seed: at, numRuns: 1 }))[0] ?? null;
    const { code, stderr } = await receiver.run("poll");
    assert.ok(code <= 1 && !SIGN_OF_A_BUG.test(stderr), stderr);
  }
  assert.ok((await receiver.entries()).length <= 1);
});
