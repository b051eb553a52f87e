// Takes about 10 s on 0.7 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { collect, freePort, Machine, Relay, startForwardProxy } from "../support/relay.ts";

const NEEDS = needs("tinyproxy");

// This address leads to this machine too, and yet is no loopback address, so the proxy is used for it.
const elsewhere = ({ url }: Relay) => ({ url: url.replace("127.0.0.1", "0.0.0.0") });

scenario("machines pair and exchange mail through a forward proxy that wants a password", async (world) => {
  const relay = await Relay.start(world, { token: "secret" });
  const proxy = await startForwardProxy(world, "BasicAuth ann pa.ss");
  const laptop = await Machine.on(world, { ...elsewhere(relay), token: "secret" }, "laptop");
  const server = await Machine.on(world, relay, "server");
  laptop.world.env.http_proxy = proxy.url.replace("//", "//ann:pa.ss@");
  server.world.env.HTTP_PROXY = `http://127.0.0.1:${freePort()}`; // Never asked, since the relay is on loopback.

  await laptop.pairWith(server);
  const ann = await Peer.register(laptop.world, "ann"), bob = await Peer.register(server.world, "bob");
  await bob.send("ann@laptop", "through the tunnel");

  assert.deepEqual(await collect(ann, 1), ["through the tunnel"]);
  assert.match(proxy.log(), /CONNECT 0\.0\.0\.0:/);
  assertShape(await laptop.diagnosis(), { status: "ok" });
}, NEEDS);

scenario(
  "a proxy that opens no tunnel is named before a code is used up, and NO_PROXY goes round it",
  async (world) => {
    const relay = await Relay.start(world, { token: "secret" }),
      proxy = await startForwardProxy(world, "ConnectPort 443");
    const laptop = await Machine.on(world, { ...elsewhere(relay), token: "secret" }, "laptop");
    const server = await Machine.on(world, relay, "server");
    laptop.world.env.HTTP_PROXY = proxy.url;
    const { code } = await server.json(["relay", "pair", "--name", "server"]);
    const cause = /the proxy 127\.0\.0\.1:\d+ opens no tunnel to it: HTTP 403.*NO_PROXY/;

    assertRefused(await laptop.c2c(["relay", "pair", code]), cause);
    assertShape(await laptop.diagnosis(), { status: "failure", message: cause });

    laptop.world.env.NO_PROXY = "0.0.0.0/32";
    await laptop.ok(["relay", "pair", code]);
  },
  NEEDS,
);

scenario("an SSL_CERT_FILE that is of no use stops nothing", async (world) => {
  const machine = await Machine.on(world, await Relay.start(world), "laptop"), notes = join(world.dir, "notes");
  Deno.writeTextFileSync(notes, "-----BEGIN CERTIFICATE-----\nnot one\n");
  for (const SSL_CERT_FILE of [notes, join(world.dir, "missing"), world.dir]) {
    await machine.ok(["relay", "status"], { env: { SSL_CERT_FILE } });
  }
});
