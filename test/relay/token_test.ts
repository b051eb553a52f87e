import assert from "node:assert/strict";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Machine, Relay } from "../support/relay.ts";
import type { World } from "../support/world.ts";

const SECRET = "saved-s3cret";

/** A server that is not the user's relay. It agrees to everything, and keeps what it was sent. */
function otherServer(world: World) {
  const heard: string[] = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    heard.push(JSON.stringify([request.url, ...request.headers, request.body && await request.text()]));
    if (!request.headers.has("upgrade")) return Response.json({ ok: true });
    const { socket, response } = Deno.upgradeWebSocket(request);
    socket.onopen = () => (socket.send("{}"), socket.close());
    return response;
  });
  world.defer(() => server.shutdown());
  return { url: `http://127.0.0.1:${server.addr.port}`, heard };
}

scenario("a saved token goes to no other address, by whatever command or variable that is named", async (world) => {
  const other = otherServer(world);
  const laptop = await Machine.on(world, { url: `${other.url}/mine`, token: SECRET }, "laptop");
  await laptop.ok(["relay", "identity", "init"]);
  const named = `--relay-url ${other.url}`;
  const calls: [string, Record<string, string>?][] = [
    ...["status", "list", "register --alias a", "dm send b hi --alias a", "dm poll --alias a"]
      .map((words): [string] => [`${words} ${named}`]),
    [`list ${named}/mine/below`],
    ["list", { C2C_RELAY_URL: other.url }],
    [`list ${named}`, { C2C_RELAY_TOKEN: SECRET }],
    [`list ${named}`, { C2C_RELAY_TOKEN: SECRET, C2C_RELAY_URL: "https://relay.example.org" }],
    [`pair ${named}`],
    ["list"], // By now `pair` has saved the other address.
  ];

  for (const [words, env] of calls) {
    other.heard.length = 0;
    await laptop.c2c(["relay", ...words.split(" ")], { env });
    assert.notEqual(other.heard.length, 0, words);
    assert.deepEqual(other.heard.filter((request) => request.includes(SECRET)), [], words);
  }
  assertShape(JSON.parse((await laptop.ok(["relay", "setup", "--show"])).stdout), { url: other.url, token: undefined });
});

scenario("a token does not follow a change of the saved URL, and the user is told", async (world) => {
  const other = otherServer(world);
  const laptop = await Machine.on(world, { url: "https://relay.example.org", token: SECRET }, "laptop");

  assert.equal((await laptop.ok(["relay", "setup", "--url", "https://RELAY.example.org:443/"])).stderr, "");
  assert.match((await laptop.ok(["relay", "setup", "--url", other.url])).stderr, /token was for the old URL/);
  await laptop.c2c(["relay", "list"]);

  assert.deepEqual(other.heard.map((request) => request.includes(SECRET)), [false]);
});

scenario("a token reaches its own relay however that is named, and a withheld one is explained", async (world) => {
  const [relay, second] = [await Relay.start(world, { token: SECRET }), await Relay.start(world, { token: SECRET })];
  const [laptop, fresh] = [new Machine(world, "laptop"), new Machine(world, "fresh")];
  for (const machine of [laptop, fresh]) await machine.ok(["relay", "identity", "init"]);
  await laptop.ok(["relay", "setup", "--token", SECRET]);
  await laptop.ok(["relay", "list"], { env: { C2C_RELAY_URL: relay.url } });
  await laptop.ok(["relay", "setup", "--url", relay.url]);

  await laptop.ok(["relay", "list"]);
  await laptop.ok(["relay", "list", "--relay-url", `${relay.url}/`]);
  await laptop.ok(["relay", "list", "--relay-url", second.url, "--token", SECRET]);
  await laptop.ok(["relay", "list"], { env: { C2C_RELAY_URL: second.url, C2C_RELAY_TOKEN: SECRET } });
  await fresh.ok(["relay", "list", "--relay-url", relay.url], { env: { C2C_RELAY_TOKEN: SECRET } });

  assertRefused(await laptop.c2c(["relay", "pair", "--relay-url", second.url]), /is for another URL: give --token/);
  assertShape(JSON.parse((await laptop.ok(["relay", "setup", "--show"])).stdout), { url: relay.url, token: SECRET });
});
