// Takes about 15 s on 0.7 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { needs, toolPath } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { freePort, Machine, Nats, Relay, STORAGES } from "../support/relay.ts";
import { until } from "../support/world.ts";
import { caller, inbox, send } from "./keys.ts";

for (const storage of STORAGES) {
  scenario(`on ${storage}, a replayed, altered, expired or wrongly signed request is refused`, async (world) => {
    const nats = storage === "nats" ? await Nats.start(world) : undefined;
    const relay = await Relay.start(world, { nats, token: "t0ken" });
    const [ann, bob] = [await caller(relay), await caller(relay)];
    await ann.client.request("POST /register", { body: inbox("ann") });
    await bob.client.request("POST /register", { body: inbox("bob") });
    const letter = { from_alias: "ann", to_alias: "bob", content: "pay 10" };
    const refusal = (error_code: string) => ({ status: 401, ok: false, error_code });

    const request = await ann.sign("POST", "/send", letter);
    assertShape(await send(relay, request), { status: 200, ok: true });
    assertShape(await send(relay, request), refusal("replayed"));
    await relay.stop();
    await relay.start();
    assertShape(await send(relay, request), refusal("replayed"));
    if (nats) assertShape(await send(await Relay.start(world, { nats, token: "t0ken" }), request), refusal("replayed"));

    const fresh = await ann.sign("POST", "/send", letter);
    assertShape(await send(relay, { ...fresh, body: fresh.body.replace("10", "99") }), refusal("bad_signature"));
    assertShape(await send(relay, { ...fresh, path: "/send_all" }), refusal("bad_signature"));
    const asBob = { ...fresh.headers, Authorization: fresh.headers.Authorization.replace(ann.key, bob.key) };
    assertShape(await send(relay, { ...fresh, headers: asBob }), refusal("bad_signature"));
    assertShape(
      await send(relay, { ...fresh, headers: { ...fresh.headers, "X-C2C-Token": "t0keN" } }),
      refusal("bad_token"),
    );
    assertShape(
      await send(relay, { ...fresh, headers: { Authorization: "Bearer t0ken" } }),
      refusal("signature_required"),
    );
    const now = Math.floor(Date.now() / 1000);
    for (const ts of [now - 150, now + 150]) {
      assertShape(await send(relay, await ann.signAt(ts, "/send", letter)), refusal("stale_request"));
    }
    assertShape(await send(relay, await ann.signAt(now - 60, "/send", { ...letter, content: "late" })), { ok: true });
    assertShape(await bob.client.request("POST /peek_inbox", { body: inbox("bob") }), {
      messages: [{ content: "pay 10" }, { content: "late" }],
    });
  }, needs("nats-server"));

  scenario(`on ${storage}, only its owner reads an inbox, and a refusal shows nothing`, async (world) => {
    const relay = await Relay.start(world, { storage });
    const [ann, eve] = [await caller(relay), await caller(relay)];
    await ann.client.request("POST /register", { body: inbox("ann") });
    await eve.client.request("POST /send", { body: { from_alias: "eve", to_alias: "ann", content: "private" } });

    for (const path of ["/poll_inbox", "/peek_inbox", "/ack_inbox"]) {
      const attempt = async (alias: string) =>
        send(relay, await eve.sign("POST", path, { ...inbox(alias), cursor: 1e9 }));
      assertShape(await attempt("ann"), { status: 403, error_code: "forbidden" });
      assert.deepEqual(await attempt("ann"), await attempt("nobody"));
      // Loopback lets unsigned requests in, but not at what a key owns.
      assert.deepEqual(
        await send(relay, { path, method: "POST", body: JSON.stringify(inbox("ann")) }),
        await attempt("ann"),
      );
    }
    assertShape(await send(relay, await eve.sign("POST", "/register", inbox("ANN"))), { status: 409 });
    const forged = { from_alias: "ann", to_alias: "ann", content: "from myself" };
    assertShape(await send(relay, await eve.sign("POST", "/send", forged)), { status: 403 });
    const subscribe = async (alias: string) => {
      const ts = `${Math.floor(Date.now() / 1000)}`;
      const headers = {
        "X-C2C-Alias": alias,
        "X-C2C-Timestamp": ts,
        "X-C2C-Signature": await eve.signer.sign(alias + ts),
      };
      return await send(relay, { path: "/ws/subscribe", headers });
    };
    assertShape(await subscribe("ann"), { status: 401 });
    assert.deepEqual(await subscribe("ann"), await subscribe("nobody"));

    await ann.client.request("PUT /machine", { body: { host_id: "0123456789ab", accepts: [], refuses: [] } });
    const packet = async (to: string) => send(relay, await eve.sign("POST", "/packets", { to, sealed: "x" }));
    assertShape(await packet(ann.key), { status: 403 });
    assert.deepEqual(await packet(ann.key), await packet((await caller(relay)).key));
    assertShape(await eve.client.request("GET /machines"), { machines: [] });

    await relay.stop();
    await relay.start();
    assertShape(await ann.client.request("POST /poll_inbox", { body: inbox("ann") }), {
      messages: [{ content: "private" }],
    });
    assertShape(await ann.client.request("POST /poll_inbox", { body: inbox("ann") }), { messages: [] });
  }, needs("nats-server"));

  scenario(`on ${storage}, sizes are limited, and of many who want one alias one gets it`, async (world) => {
    const relay = await Relay.start(world, { storage });
    const rivals = await Promise.all(Array.from({ length: 8 }, () => caller(relay)));
    const answers = await Promise.all(
      rivals.map(async (rival) => send(relay, await rival.sign("POST", "/register", inbox("ann")))),
    );
    assert.deepEqual(answers.map(({ status }) => status).sort(), [200, ...Array(7).fill(409)]);
    const ann = rivals[answers.findIndex(({ ok }) => ok)]!;

    const post = async (content: string) =>
      send(relay, await ann.sign("POST", "/send", { from_alias: "ann", to_alias: "ann", content }));
    const largest = "é".repeat(512 * 1024);
    assertShape(await post(largest), { status: 200 });
    assertShape(await post(`${largest}x`), { status: 413, error: /1 MiB/ });
    assertShape(await send(relay, { path: "/send", method: "POST", body: "[".repeat(1e6) }), { status: 400 });
    using connection = await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(relay.url).port) });
    await connection.write(
      new TextEncoder().encode("POST /send HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10485761\r\n\r\n"),
    );
    const answer = new Uint8Array(12);
    await connection.read(answer);
    assert.equal(new TextDecoder().decode(answer), "HTTP/1.1 413");

    const { messages } = await ann.client.request("POST /poll_inbox", { body: inbox("ann") });
    assert.ok(messages.length === 1 && messages[0].content === largest);
    assertShape(await ann.client.request("POST /peek_inbox", { body: inbox("ann") }), { messages: [] });
  }, needs("nats-server"));
}

scenario("a mailbox takes 10,000 entries, and says when to try again", async (world) => {
  const relay = await Relay.start(world, { flags: ["--rate-limit", "100000"] });
  const post = (path: string, value: object) => send(relay, { path, method: "POST", body: JSON.stringify(value) });
  await post("/register", inbox("ann"));
  const letter = { from_alias: "bob", to_alias: "ann", content: "x" };
  await Promise.all(Array.from({ length: 50 }, async () => {
    for (let count = 0; count < 200; count++) assert.equal((await post("/send", letter)).status, 200);
  }));
  assertShape(await post("/send", letter), { status: 429, error_code: "mailbox_full", retryAfter: "30" });
  await post("/poll_inbox", inbox("ann"));
  assertShape(await post("/send", letter), { status: 200 });
});

scenario("a key that is too fast gets 429 with Retry-After, and another key does not", async (world) => {
  const relay = await Relay.start(world, { flags: ["--rate-limit", "2"] });
  const [ann, bob] = [await caller(relay), await caller(relay)];
  const refused = await until("a refusal", async () => {
    // Several at once, since `until` alone slows to a pace that is within the limit.
    const requests = await Promise.all(Array.from({ length: 8 }, () => ann.sign("GET", "/list")));
    return (await Promise.all(requests.map((request) => send(relay, request)))).find(({ ok }) => !ok);
  });
  assertShape(refused, { status: 429, error_code: "rate_limited", retryAfter: /^\d+$/, error: /limit of 2 / });
  assertShape(await send(relay, await bob.sign("GET", "/list")), { ok: true });
});

scenario("unsigned use needs loopback, no token, no proxy and no browser", async (world) => {
  const register = (relay: Relay, headers = {}) =>
    send(relay, { path: "/register", method: "POST", headers, body: JSON.stringify(inbox("ann")) });
  const open = await Relay.start(world);
  assertShape(await register(open), { ok: true });
  assertShape(await register(open, { Origin: "https://example.org" }), { error_code: "signature_required" });
  assertShape(await register(open, { "X-Forwarded-For": "192.0.2.1" }), { error_code: "signature_required" });
  assertShape(await register(await Relay.start(world, { flags: ["--behind-proxy"] })), {
    error_code: "signature_required",
  });
  const everywhere = await Relay.start(world, { host: "0.0.0.0" });
  assertShape(await register({ url: everywhere.url.replace("0.0.0.0", "127.0.0.1") }), {
    error_code: "signature_required",
  });
});

scenario("it reports health and metrics, and stops gracefully", async (world) => {
  const relay = await Relay.start(world, { token: "t0ken" });
  const machine = await Machine.on(world, relay, "laptop");
  assertShape(JSON.parse((await machine.ok(["relay", "status"])).stdout), {
    ok: true,
    storage: "sqlite",
    auth_mode: "token",
  });
  assertShape(await send(relay, { path: "/metrics" }), { status: 401 });

  const socket = await (await caller(relay)).client.socket("/ws/machine");
  await new Promise((resolve) => socket.onmessage = resolve);
  const metrics = await (await fetch(`${relay.url}/metrics`, { headers: { Authorization: "Bearer t0ken" } })).text();
  assert.match(metrics, /^c2c_relay_subscribers 1$/m);
  assert.match(metrics, /^c2c_relay_requests_total\{route="\/health",status="200"\} 1$/m);

  const closed = new Promise<CloseEvent>((resolve) => socket.onclose = resolve);
  assert.equal(await relay.stop("SIGTERM"), 0);
  assert.equal((await closed).code, 1001);
});

scenario("it serves TLS from certificate files, to clients that trust them", async (world) => {
  const file = (name: string) => join(world.dir, name);
  const openssl = async (line: string) => {
    const result = await world.run([toolPath("openssl"), ...line.split(" ")], { cwd: world.dir });
    assert.equal(result.code, 0, result.stderr);
  };
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
  await openssl(`${request} -subj /CN=ca -keyout ca.key -out ca.pem`);
  await openssl(
    `${request} -subj /CN=relay -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key ` +
      "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
  );
  const relay = await Relay.start(world, { flags: ["--tls-cert", file("cert.pem"), "--tls-key", file("key.pem")] });
  const [laptop, server] = [await Machine.on(world, relay, "laptop"), await Machine.on(world, relay, "server")];
  assertRefused(await laptop.c2c(["relay", "status"]), /Cannot reach the relay.*certificate.*--ca-bundle/);
  await laptop.ok(["relay", "status"], { env: { SSL_CERT_FILE: file("ca.pem") } });

  await laptop.ok(["relay", "setup", "--ca-bundle", file("ca.pem")]);
  const statusAt = (url: string) => laptop.c2c(["relay", "status", "--relay-url", url]);
  assertRefused(await statusAt(relay.url.replace("127.0.0.1", "localhost")), /make a certificate for this one/);
  assertRefused(await laptop.c2c(["relay", "status"], { env: { C2C_RELAY_CA_BUNDLE: file("gone") } }), /is missing/);
  server.world.env.C2C_RELAY_CA_BUNDLE = file("ca.pem");
  await laptop.pairWith(server);
  const [ann, bob] = [await Peer.register(laptop.world, "ann"), await Peer.register(server.world, "bob")];
  await ann.send("bob@server", "over TLS");
  assertShape(await bob.json(["wait-inbox", "--timeout", "60"]), [{ content: "over TLS" }]);

  const misusing = await Relay.start(world, { flags: ["--tls-cert", file("ca.pem"), "--tls-key", file("ca.key")] });
  const refused = await laptop.c2c(["relay", "status", "--relay-url", misusing.url]);
  assertRefused(refused, /marked as an authority's.*basicConstraints=CA:FALSE/);
}, needs("openssl"));

scenario("serve names what is wrong with its options", async (world) => {
  const relay = await Relay.start(world);
  const serve = (...flags: string[]) => world.c2c(["relay", "serve", "--listen", `127.0.0.1:${freePort()}`, ...flags]);
  assertRefused(await serve("--listen", "7331"), /give HOST:PORT/, 124);
  assertRefused(await serve("--listen", new URL(relay.url).host), /Cannot listen on .*choose another/);
  assertRefused(await serve("--persist-dir", relay.folder), /Another relay is using/);
  assertRefused(await serve("--storage", "redis"), /give sqlite, memory or nats/, 124);
  assertRefused(await serve("--tls-cert", "cert.pem"), /both --tls-cert and --tls-key/, 2);
  assertRefused(await serve("--token-file", "nowhere"), /"nowhere" is missing/);
  const notes = join(world.dir, "notes.txt");
  Deno.writeTextFileSync(notes, "These are somebody's notes, and no database at all.");
  assertRefused(await serve("--db-path", notes), /not a database/);
  assertRefused(await serve("--tls-cert", notes, "--tls-key", notes), /check --listen, --tls-cert/);
  const refused = await serve("--storage", "nats", "--nats-url", `nats://me:s3cret@127.0.0.1:${freePort()}`);
  assertRefused(refused, /Cannot use NATS at 127.0.0.1/);
  assert.doesNotMatch(refused.stderr, /s3cret/);
});
