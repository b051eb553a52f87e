import assert from "node:assert/strict";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { peers } from "../support/peer.ts";
import { collect, pairedMachines, Relay } from "../support/relay.ts";
import type { World } from "../support/world.ts";
import { Browser } from "./browser.ts";
import { Dashboard } from "./dashboard.ts";

/** Another address of a relay, which records every byte that passes. */
function tapped(world: World, relay: Relay) {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const tap = { url: `http://127.0.0.1:${listener.addr.port}`, wire: "" };
  const pass = (from: Deno.Conn, to: Deno.Conn) =>
    from.readable.pipeThrough(
      new TransformStream({
        transform(bytes, next) {
          tap.wire += new TextDecoder().decode(bytes);
          next.enqueue(bytes);
        },
      }),
    ).pipeTo(to.writable).catch(() => {});
  const serving = (async () => {
    const passes = [];
    for await (const near of listener) {
      const far = await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(relay.url).port) });
      passes.push(pass(near, far), pass(far, near));
    }
    await Promise.all(passes);
  })();
  world.defer(() => (listener.close(), serving));
  return tap;
}

scenario("--remote shows a paired machine live, sealed and read-only, for as long as it grants that", async (world) => {
  const relay = tapped(world, await Relay.start(world));
  const { laptop, server } = await pairedMachines(world, relay);
  const [ann, bob] = await peers(server.world, "ann", "bob");
  const session = await Hooked.start(server.world);
  await session.ok(["config", "set", "captureTurns", "true"]);
  await session.prompt("Tidy the cellar");
  await ann.ok(["ask", "human", "May I restart the database?"]);
  assertRefused(await laptop.c2c(["dashboard", "--remote", "server"]), /c2c relay grant laptop dashboard/);
  assertRefused(await laptop.c2c(["dashboard", "--remote", "desktop"]), /desktop/);

  await server.ok(["relay", "grant", "laptop", "dashboard"]);
  const dashboard = await Dashboard.start(laptop.world, ["--remote", "server"]);
  await using browser = await Browser.launch(world.home);
  const page = await browser.open(dashboard.url);

  await page.getByText("server · read-only").waitFor();
  await page.locator(".card", { hasText: "May I restart the database?" }).waitFor();
  await ann.send("bob", "The pangolin has landed");
  await page.locator(".message", { hasText: "The pangolin has landed" }).waitFor();
  assert.equal(await page.locator("textarea, button:has-text('Pause all')").count(), 0);
  assertShape(await dashboard.ask("search", { words: "pangolin" }), { entries: [{ from: { alias: "ann" } }] });
  assert.deepEqual(await dashboard.turns(session.alias), [["person", "Tidy the cellar", undefined]]);
  assertShape(await dashboard.ask("conflicts"), { conflicts: [], watched: 0 });
  for (const name of ["write", "pause_all"]) {
    const refused = await dashboard.request(name, { to: "bob", kind: "message", content: "From remote", on: true });
    assertShape(refused, { status: 400, answer: { error: /server refused: .*cannot do/ } });
  }
  assert.deepEqual(await bob.peek(), ["The pangolin has landed"]);
  assert.match(relay.wire, /POST \S*\/answers/);
  assert.doesNotMatch(relay.wire, /pangolin|cellar|restart the/);

  assertShape(await dashboard.request("machines"), { status: 400 });
  await page.locator(".agent", { hasText: "ann" }).getByText("running (on server)").waitFor();
  await browser.press("Thread", page.locator(".message", { hasText: "pangolin" }));
  await page.getByText("1 message", { exact: true }).waitFor();

  await server.ok(["relay", "grant", "laptop", "dashboard", "--revoke"]);
  await page.getByRole("alert").getByText("has not granted this").waitFor();
  dashboard.child.kill();
  await page.getByRole("alert").getByText("c2c dashboard --remote server").waitFor();

  // The laptop's own page lists the server's agents, which needs no grant.
  await laptop.ok(["list", "--relay"]);
  await page.goto((await Dashboard.start(laptop.world)).url);
  await page.getByRole("region", { name: "server" }).getByText("ann@server").click();
  await browser.write("From the laptop");
  assert.deepEqual(await collect(ann, 1), ["From the laptop"]);
}, needs("chromium"));
