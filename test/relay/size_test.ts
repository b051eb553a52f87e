// Takes about 20 s on 0.8 cores.
import assert from "node:assert/strict";
import { Harness } from "../attach/harness.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { collect, Nats, pairedMachines, Relay, startNginx } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";
import { caller, send } from "./keys.ts";
import { Meddler } from "./meddler.ts";

// The largest body, of the character that JSON makes longest.
const LARGEST = "\u0001".repeat(1024 * 1024 - 4) + "🌍";

async function annAndBob(world: World, relay: { url: string }) {
  const { laptop, server } = await pairedMachines(world, relay);
  const [ann, bob] = await Promise.all([Peer.register(laptop.world, "ann"), Peer.register(server.world, "bob")]);
  return { laptop, server, ann, bob };
}

scenario("the largest body crosses a stock nginx and a NATS that carries 512 KB", async (world) => {
  const nats = await Nats.start(world, 1, "max_payload: 512KB");
  const relay = await Relay.start(world, { nats, flags: ["--behind-proxy"], token: "t0ken" });
  const proxy = await startNginx(world, relay);
  const { laptop, server, ann, bob } = await annAndBob(world, proxy);

  await ann.ok(["send", "bob@server", "--stdin"], { stdin: LARGEST });
  await ann.send("bob@server", "after it");
  assert.ok((await collect(bob, 2)).join() === `${LARGEST},after it`);

  await server.ok(["relay", "register", "--alias", "bob"]);
  await laptop.ok(["relay", "dm", "send", "--alias", "ann", "bob", "--stdin"], { stdin: LARGEST });
  const { messages } = JSON.parse((await server.ok(["relay", "dm", "poll", "--alias", "bob"])).stdout);
  assert.ok(messages.length === 1 && messages[0].content === LARGEST);

  // Signals, questions and answers are passed on without being stored.
  const [asker, asked] = [await caller(proxy), await caller(proxy)], sealed = "s".repeat(600_000);
  await asked.client.request("PUT /machine", { body: { host_id: "0123456789ab", accepts: [asker.key], refuses: [] } });
  const socket = await asked.client.socket("/ws/machine"), heard: string[] = [];
  await new Promise((resolve) => socket.onmessage = resolve);
  socket.onmessage = async ({ data }) => {
    for (const { type, id, sealed } of JSON.parse(data).deliveries) {
      heard.push(sealed);
      if (type === "question") await asked.client.request("POST /answers", { body: { id, sealed } });
    }
  };
  await asker.client.request("POST /signals", { body: { to: asked.key, sealed } });
  const answer = await asker.client.request("POST /questions", { body: { to: asked.key, sealed } });
  assert.ok(answer.sealed === sealed && heard.join() === `${sealed},${sealed}`);
  socket.close();
}, needs("nginx", "nats-server"));

scenario("parts shrink to fit a stricter proxy", async (world) => {
  const { ann, bob } = await annAndBob(
    world,
    await startNginx(world, await Relay.start(world), "client_max_body_size 64k;"),
  );
  const body = "é".repeat(200_000);
  await ann.ok(["send", "bob@server", "--stdin"], { stdin: body });
  assert.ok((await collect(bob, 1))[0] === body);
}, needs("nginx"));

scenario("parts make one signed body, once, in order and within the limit", async (world) => {
  const relay = await Relay.start(world), ann = await caller(relay);
  const part = async (upload: string, offset: number, text: string) =>
    send(relay, await ann.sign("POST", "/parts", { upload, offset, data: Buffer.from(text).toString("base64url") }));
  const signed = await ann.sign("POST", "/register", { alias: "ann", node_id: "n", session_id: "s" });
  const finish = (upload: string) =>
    send(relay, { ...signed, body: "", headers: { ...signed.headers, "X-C2C-Upload": upload } });

  await part("other", 0, signed.body.replace("ann", "eve"));
  assertShape(await finish("other"), { error_code: "bad_signature" });
  assertShape(await part("gap", 5, "text"), { error_code: "missing_parts" });
  await part("long", 0, "x".repeat(6e6));
  assertShape(await part("long", 6e6, "x".repeat(6e6)), { status: 413 });
  assertShape(await finish("long"), { error_code: "missing_parts" });
  await part("whole", 0, signed.body.slice(0, 7));
  await part("whole", 7, signed.body.slice(7));
  assertShape(await finish("whole"), { ok: true, lease: { alias: "ann" } });
  assertShape(await finish("whole"), { error_code: "missing_parts" });
});

scenario("where the relay takes no parts, mail that is too large comes back and the rest goes on", async (world) => {
  const proxy = await startNginx(world, await Relay.start(world), "location /parts { return 404; }");
  const { laptop, ann, bob } = await annAndBob(world, proxy), stdin = "x".repeat(800_000);
  await laptop.ok(["relay", "disconnect"]);
  await ann.send("bob@server", "before it");
  const { message_id } = await ann.json(["ask", "bob@server", "--stdin"], { stdin });
  await ann.send("bob@server", "after it");
  await laptop.ok(["relay", "connect"]);

  assert.deepEqual(await collect(bob, 2), ["before it", "after it"]);
  assertShape(await collect(ann, 1), [/not delivered: it is too large for the relay.*client_max_body_size/]);
  assertShape(await ann.json(["trace", message_id]), { copies: [{ state: "returned" }] });
  assert.deepEqual(await ann.json(["asks"]), []);
  const dm = await laptop.c2c(["relay", "dm", "send", "--alias", "ann", "bob", "--stdin"], { stdin: LARGEST });
  assertRefused(dm, /refuses a request this large/);
}, needs("nginx"));

scenario("a roster that is too large blocks nothing, and doctor reports mail that does not move", async (world) => {
  const meddler = new Meddler(world, await Relay.start(world));
  const { laptop, server, ann, bob } = await annAndBob(world, meddler);
  const tooLarge = () => new Response("Request Entity Too Large", { status: 413 });
  meddler.onRequest = ({ body }, forward) => body.sealed?.length > 2500 ? tooLarge() : forward();
  for (const alias of ["cat", "dan"]) {
    await (await Harness.start(laptop.world, alias)).ask("call", {
      name: "set_task",
      arguments: { task: "界".repeat(200) },
    });
  }
  await ann.send("bob@server", "beside the roster");
  assert.deepEqual(await collect(bob, 1), ["beside the roster"]);
  await until("the roster", async () => (await server.json(["list", "--relay", "--match", "dan@"])).peers.length === 1);
  assertShape(await server.json(["list", "--relay", "--match", "dan@"]), {
    relay_error: null,
    peers: [{ task: undefined }],
  });

  // Nothing shows that size is the cause while empty packets fail too, so the message waits.
  meddler.onRequest = ({ path }, forward) => path === "/packets" ? new Response(null, { status: 502 }) : forward();
  await ann.send("bob@server", "x".repeat(50_000));
  assertShape(await laptop.diagnosis(), { status: "failure", code: "STUCK", remedy: /HTTP 502/ });
  meddler.onRequest = (_, forward) => forward();
  assert.equal((await collect(bob, 1))[0].length, 50_000);
  assert.deepEqual(await ann.poll(), []);
});
