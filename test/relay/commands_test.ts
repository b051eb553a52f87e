import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { lines } from "../support/lines.ts";
import { type Json, Peer } from "../support/peer.ts";
import { freePort, Machine, Relay, STORAGES } from "../support/relay.ts";
import { C2C, until, type World } from "../support/world.ts";

/** Upstream's relay commands print JSON without being asked to. */
async function relayJson(machine: Machine, ...args: string[]): Promise<Json> {
  return JSON.parse((await machine.ok(["relay", ...args])).stdout);
}

function stub(world: World, answer: (request: Request) => Response | Promise<Response>) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, answer);
  world.defer(() => server.shutdown());
  return { url: `http://127.0.0.1:${server.addr.port}` };
}

scenario("an identity is made only when asked for, and never shown whole", async (world) => {
  const machine = new Machine(world, "laptop");
  const path = join(machine.world.home, ".config/c2c/identity.json");
  const ann = await Peer.register(machine.world, "ann");
  for (const args of [["health"], ["whoami", "--keys"], ["list", "--relay"], ["relay", "setup", "--show"]]) {
    await ann.ok(args);
  }
  assertRefused(await machine.c2c(["relay", "identity", "show", "--json"]), /identity init/);
  assertShape(JSON.parse((await machine.c2c(["relay", "status"])).stdout), {
    ok: false,
    error: /No relay is configured/,
  });
  assert.ok(!existsSync(join(machine.world.home, ".config")));

  const made = await machine.json(["relay", "identity", "init"]);
  const file = JSON.parse(Deno.readTextFileSync(path));
  assert.deepEqual(Object.keys(file), [
    "version",
    "alg",
    "public_key",
    "private_key",
    "fingerprint",
    "created_at",
    "alias_hint",
  ]);
  assert.equal(Deno.statSync(path).mode! & 0o777, 0o600);
  const fingerprint = `SHA256:${createHash("sha256").update(file.public_key, "base64url").digest("base64url")}`;
  assertShape(made, { ok: true, path, fingerprint, private_key: undefined });
  assert.deepEqual(await machine.json(["relay", "identity", "show"]), made);
  assert.equal((await machine.ok(["relay", "identity", "fingerprint"])).stdout, `${fingerprint}\n`);
  assertRefused(await machine.c2c(["relay", "identity", "init"]), /already an identity/);
  assert.notEqual((await machine.json(["relay", "identity", "init", "--force"])).fingerprint, fingerprint);

  Deno.writeTextFileSync(path, `{"private_key": "${file.private_key}" oops`);
  const damaged = await machine.c2c(["relay", "identity", "show"]);
  assertRefused(damaged, /is not JSON at line 1/);
  assert.ok(!damaged.stderr.includes(file.private_key.slice(-8)));
});

scenario("setup merges into the config, and a flag beats a variable, which beats the file", async (world) => {
  const heard: string[] = [];
  const { url } = stub(world, (request) => {
    heard.push(`${new URL(request.url).pathname} ${request.headers.get("Authorization")}`);
    return Response.json({ ok: true });
  });
  const machine = new Machine(world, "laptop"), { home } = machine.world;
  Deno.mkdirSync(`${home}/.config/c2c`, { recursive: true });
  Deno.writeTextFileSync(`${home}/dotfile.json`, '\ufeff{\r\n\t"node_id": "mine"\r\n}\r\n');
  Deno.symlinkSync(`${home}/dotfile.json`, `${home}/.config/c2c/relay.json`);
  Deno.writeTextFileSync(`${home}/token`, "\ufefffrom-file\r\n");
  await machine.ok(["relay", "setup", "--url", `${url}/file/`]);
  assert.doesNotMatch((await machine.ok(["relay", "setup", "--token-file", "token"])).stdout, /from-file/);
  const saved = { node_id: "mine", url: `${url}/file`, token: "from-file" };
  assert.deepEqual(await relayJson(machine, "setup", "--show"), saved);
  assert.deepEqual(JSON.parse(Deno.readTextFileSync(`${home}/dotfile.json`)), saved);
  assertRefused(await machine.c2c(["relay", "setup", "--url", "relay.example.org"]), /such as https:/);
  assertRefused(await machine.c2c(["relay", "setup", "--token", "a\r\nHost: b"]), /on one line/);
  assert.deepEqual(heard, []);

  const env = { C2C_RELAY_URL: `${url}/env`, C2C_RELAY_TOKEN: "from-env" };
  await machine.ok(["relay", "status"]);
  await machine.ok(["relay", "status"], { env });
  await machine.ok(["relay", "status", "--relay-url", `${url}/flag`, "--token", "from-flag"], { env });
  assert.deepEqual(heard, ["file", "env", "flag"].map((source) => `/${source}/health Bearer from-${source}`));
  await machine.ok(["relay", "setup", "--url", url], { env: { C2C_MCP_BROKER_ROOT: `${home}/island` } });
  assert.ok(existsSync(`${home}/island/relay.json`));
});

for (const storage of STORAGES) {
  scenario(`on ${storage}, aliases register, write and poll with no identity`, async (world) => {
    const machine = await Machine.on(world, await Relay.start(world, { storage }), "laptop");
    const bob = "bob@0123456789ab";
    assertShape(await relayJson(machine, "register", "--alias", bob), {
      ok: true,
      lease: {
        alias: bob,
        node_id: `cli-${bob}`,
        session_id: `cli-${bob}`,
        alive: true,
        ttl: Number,
        opaque_host_id: "0123456789ab",
      },
    });
    await relayJson(machine, "register", "--alias", "ann");
    assertShape(await relayJson(machine, "list"), { ok: true, peers: [{ alias: "ann" }, { alias: bob }] });
    const sent = await relayJson(machine, "dm", "send", "--alias", "ann", "--", bob, "--one");
    assertShape(sent, { ok: true, schema_version: 1, source: "relay", delivery: { state: "accepted" } });
    assertShape(await relayJson(machine, "dm", "send-all", "--alias", "ann", "--", "two"), {
      ok: true,
      delivered_to: [bob],
    });

    const messages = [{ message_id: sent.message_id, from_alias: "ann", to_alias: bob, content: "--one", ts: Number }, {
      content: "two",
    }];
    assertShape(await relayJson(machine, "dm", "peek", "--alias", bob), { ok: true, messages });
    // A poll whose output goes nowhere takes nothing.
    await machine.world.run(["sh", "-c", '"$0" relay dm poll --alias "$1" >/dev/full', C2C, bob]);
    assertShape(await relayJson(machine, "dm", "poll", "--alias", bob), { ok: true, messages });
    assertShape(await relayJson(machine, "dm", "poll", "--alias", bob), { messages: [] });

    const unknown = await machine.c2c(["relay", "dm", "send", "--alias", "ann", "cat", "hello"]);
    assertShape({ code: unknown.code, ...JSON.parse(unknown.stdout) }, {
      code: 1,
      ok: false,
      error_code: "unknown_alias",
    });
    assert.ok(!existsSync(join(machine.world.home, ".config/c2c/identity.json")));
  }, needs("nats-server"));
}

scenario(
  "a poll works against a relay that has only that route, and a failure never passes for no mail",
  async (world) => {
    let answer = () =>
      Response.json({ ok: true, messages: [{ from_alias: "ann", to_alias: "bob", content: "hi", ts: 5 }, 7] });
    const bodies: Json[] = [];
    const { url } = stub(world, async (request) => {
      bodies.push(await request.json());
      return new URL(request.url).pathname === "/poll_inbox" ? answer() : new Response(null, { status: 404 });
    });
    const poll = async (at = url) => {
      const { code, stdout } = await world.c2c(["relay", "dm", "poll", "--alias", "bob", "--relay-url", at]);
      return { code, ...JSON.parse(stdout) };
    };
    assertShape(await poll(), { code: 0, messages: [{ content: "hi", ts: 5, message_id: String }], malformed: [7] });
    assertShape(bodies, [{ node_id: "cli-bob", session_id: "cli-bob" }]);

    answer = () => Response.json({ ok: true, messages: [] }, { status: 500 });
    assertShape(await poll(), { code: 1, ok: false, error_code: "not_a_relay" });
    answer = () => Response.json({ ok: false, error_code: "busy", error: "Busy \x1b[2J" });
    assertShape(await poll(), { code: 1, ok: false, error_code: "busy" });
    answer = () => new Response("<html>Welcome</html>");
    assertShape(await poll(), { code: 1, ok: false, error_code: "not_a_relay" });
    assertShape(await poll(`http://127.0.0.1:${freePort()}`), { code: 1, ok: false, error_code: "unreachable" });
  },
);

scenario("subscribe prints each push, takes nothing, and outlasts the relay", async (world) => {
  const relay = await Relay.start(world, { token: "t0ken" });
  const machine = await Machine.on(world, relay, "laptop");
  await machine.ok(["relay", "identity", "init"]);
  assertRefused(await machine.c2c(["relay", "subscribe", "--alias", "bob"]), /relay register/);
  await relayJson(machine, "register", "--alias", "bob");
  const pushes = lines(machine.world.spawn([C2C, "relay", "subscribe", "--alias", "bob"]).stdout);
  await machine.ok(["relay", "dm", "send", "--alias", "ann", "bob", "-"], { stdin: "first\n" });
  assertShape(JSON.parse((await pushes.next()).value), { op: "dm", from: "ann", body: "first", ts: Number });
  assertShape(await relayJson(machine, "dm", "poll", "--alias", "bob"), { messages: [{ content: "first" }] });

  await relay.stop();
  await relay.start();
  await relayJson(machine, "dm", "send", "--alias", "ann", "bob", "second");
  assertShape(JSON.parse((await pushes.next()).value), { body: "second" });
});

scenario("the subscribe daemon speaks its socket protocol", async (world) => {
  const machine = await Machine.on(world, await Relay.start(world), "laptop");
  const path = join(machine.world.home, ".c2c/relay-subscribe.sock");
  assertRefused(await machine.c2c(["relay", "subscribe-daemon"]), /no identity/);
  await machine.ok(["relay", "identity", "init"]);
  await relayJson(machine, "register", "--alias", "bob");
  Deno.mkdirSync(join(machine.world.home, ".c2c"), { recursive: true });
  // As pi starts it: inside a lock that it inherits.
  const daemon = machine.world.spawn(["flock", "-x", `${path}.lock`, C2C, "relay", "subscribe-daemon"]);
  const connect = () => Deno.connect({ transport: "unix", path });
  await until("the socket", () => connect().then((probe) => (probe.close(), true), () => false));
  assert.equal(Deno.statSync(path).mode! & 0o077, 0);
  await machine.ok(["relay", "subscribe-daemon", "start"]);

  const connection = await connect(), heard = lines(connection.readable);
  const next = async () => JSON.parse((await heard.next()).value);
  const ask = async (line: object | string) => {
    await connection.write(new TextEncoder().encode(`${typeof line === "string" ? line : JSON.stringify(line)}\n`));
    return await next();
  };
  assert.deepEqual(await ask("{"), { ok: false, id: "", alias: "", error: "invalid JSON" });
  assert.deepEqual(await ask({ cmd: "dance" }), { ok: false, id: "", alias: "", error: "invalid request" });
  assert.deepEqual(await ask({ cmd: "deregister", alias: "bob", id: "0" }), {
    ok: false,
    id: "0",
    alias: "bob",
    error: "alias not registered",
  });
  assert.deepEqual(await ask({ cmd: "register", alias: "bob", id: "1" }), { ok: true, id: "1", alias: "bob" });
  assert.deepEqual(await next(), { type: "state", alias: "bob", state: "connected" });
  await relayJson(machine, "dm", "send", "--alias", "ann", "bob", "knock");
  assertShape(await next(), { type: "dm", to: "bob", from: "ann", body: "knock", ts: Number });
  assertShape(await relayJson(machine, "dm", "poll", "--alias", "bob"), { messages: [{ content: "knock" }] });
  assertShape(await ask({ cmd: "list" }), {
    ok: true,
    aliases: [{ alias: "bob", state: "connected", started_at: Number }],
  });
  assertShape(await relayJson(machine, "subscribe-daemon", "list"), { aliases: [{ alias: "bob" }] });

  await heard.return(undefined);
  await until(
    "the alias to go with its connection",
    async () => (await relayJson(machine, "subscribe-daemon", "list")).aliases.length === 0,
  );
  Deno.kill(Number(Deno.readTextFileSync(`${path}.pid`)), "SIGTERM");
  assert.equal((await daemon.output()).code, 0);
  assert.ok(!existsSync(path));
  assertRefused(await machine.c2c(["relay", "subscribe-daemon", "list"]), /No daemon answers/);

  const second = machine.world.spawn([C2C, "relay", "subscribe-daemon"]);
  await until("the shutdown", async () => (await machine.c2c(["relay", "subscribe-daemon", "shutdown"])).code === 0);
  assert.equal((await second.output()).code, 0);
});
