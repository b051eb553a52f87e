import assert from "node:assert/strict";
import { get } from "node:http";
import { fileURLToPath } from "node:url";
import { LAUNCH_FLAGS } from "../../src/platform/self.ts";
import { Harness } from "../attach/harness.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer, peers } from "../support/peer.ts";
import { Dashboard } from "./dashboard.ts";

/** Not `fetch`, which sets `Host` by itself. */
function statusOf(url: string | URL, headers: Record<string, string> = {}): Promise<number> {
  return new Promise((resolve, reject) => {
    get(url, { headers, agent: false }, (response) => {
      resolve(response.statusCode!);
      response.destroy();
    }).on("error", reject);
  });
}

scenario("every route needs the token, its own host and its own origin", async (world) => {
  const { url } = await Dashboard.start(world);
  const { origin, port, pathname } = new URL(url);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/[\w-]{32}\/$/);

  for (const route of ["", "page.js", "events", "api/overview"]) {
    assert.equal(await statusOf(`${origin}/${route}`), 401);
    assert.equal(await statusOf(`${origin}/${"x".repeat(32)}/${route}`), 401);
    assert.equal(await statusOf(url + route, { Host: `rebound.example:${port}` }), 403);
    assert.equal(await statusOf(url + route, { Origin: "http://127.0.0.1:1" }), 403);
    assert.equal(await statusOf(url + route, { Origin: "null" }), 403);
  }
  assert.equal(await statusOf(url, { Host: `localhost:${port}` }), 200);
  assert.equal(await statusOf(`${url}events`, { Origin: origin }), 426);
  const page = await fetch(origin + pathname.slice(0, -1));
  assert.match(await page.text(), /<title>c2c/);
  assert.match(page.headers.get("Content-Security-Policy")!, /^default-src 'none'; script-src 'self';/);
  assertRefused(await world.c2c(["dashboard", "--port", port]), /Cannot listen on port .*choose another/);
  assertRefused(await world.c2c(["dashboard", "--port", "99999"]), /as a port/, 124);
});

scenario("bad requests are refused with their cause, and the dashboard goes on", async (world) => {
  const [ann] = await peers(world, "ann");
  const dashboard = await Dashboard.start(world);
  const letter = { to: "ann", kind: "message" };
  for (
    const [name, input, error] of [
      ["spawn", {}, /cannot do "spawn"/],
      ["write", null, /Cannot use the input/],
      ["write", { ...letter, content: "" }, /empty/],
      ["write", { ...letter, content: "x".repeat(2 ** 20 + 1) }, /limit of 1 MiB/],
      ["write", { ...letter, content: "hi", broker_id: 99 }, /no broker 99/],
      ["chat", { peer_id: 99 }, /no session 99/],
      ["timeline", { limit: 5000 }, /limit: give at most 1000/],
      ["search", { words: "x ".repeat(300) }, /limit of 500/],
    ] as const
  ) assertShape(await dashboard.request(name, input), { status: 400, answer: { error } });
  const garbled = await fetch(`${dashboard.url}api/write`, { method: "POST", body: "{" });
  assert.match((await garbled.json()).error, /not JSON/);

  await dashboard.ask("write", { ...letter, content: "still here" });
  assert.deepEqual(await ann.poll(), ["still here"]);
});

scenario("the roster spans repositories, and mail reaches the namesake that was chosen", async (world) => {
  const [app, site] = [await world.repo("app"), await world.repo("site")];
  await world.git(site, "checkout", "-qb", "new-menu");
  const first = await Peer.register(world, "lead", { cwd: app, sessionId: "first" });
  const second = await Peer.register(world, "lead", { cwd: site, sessionId: "second" });
  const helper = await Peer.register(world, "helper", { cwd: site });
  const plugin = await Harness.start(world, "plugin");
  await plugin.ask("turn", { origin: "person" });
  await second.ok(["task", "Drawing the menu"]);
  await helper.ok(["ask", "lead", "Which colour?"]);
  const dashboard = await Dashboard.start(world);

  const { agents, places, asks } = await dashboard.ask("overview");

  const broker_id = places.find(({ name }) => name === "site").id;
  assertShape(agents, [
    { alias: "lead", status: "deaf", wake: { expected: false, reason: /c2c monitor --wake/ }, unread: 0 },
    { alias: "lead", broker_id, branch: "new-menu", task: "Drawing the menu", unread: 1, open_asks: 1 },
    { alias: "helper" },
    { alias: "plugin", status: "busy", wake: { expected: true }, wakes_spent: 0, wake_budget: 50 },
  ]);
  assertShape(asks, [{ from: { alias: "helper" }, holder: { id: agents[1].id }, content: "Which colour?" }]);
  await dashboard.ask("write", { to: "lead", broker_id, kind: "message", content: "Blue" });
  await dashboard.ask("write", { broker_id, kind: "message", content: "Lunch" });
  assert.deepEqual(await second.poll(), ["Which colour?", "Blue", "Lunch"]);
  assert.deepEqual([await first.poll(), await helper.poll()], [[], ["Lunch"]]);

  const { message_id } = await first.json(["ask", "human", "May I delete it?"]);
  await dashboard.ask("answer", { message_id, content: "Keep it", declines: true });
  assert.deepEqual(await first.poll(), ["Declined: Keep it"]);
}, needs("git"));

scenario("from source, the page's script is bundled on demand", async (world) => {
  const main = fileURLToPath(new URL("../../main.ts", import.meta.url));
  const { denoDir } = JSON.parse(
    new TextDecoder().decode((await new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).output()).stdout),
  );
  const { url } = await Dashboard.start(world, [], [Deno.execPath(), "run", ...LAUNCH_FLAGS, main], {
    DENO_DIR: denoDir,
    DENO_NO_UPDATE_CHECK: "1",
  });

  assert.match(await (await fetch(`${url}page.js`)).text(), /Who talks to whom/);
});
