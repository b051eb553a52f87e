import assert from "node:assert/strict";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, scenario } from "../support/checks.ts";
import { contents, Peer, peers } from "../support/peer.ts";
import { until } from "../support/world.ts";
import { clockOffBy } from "./weather.ts";

const NEEDS = needs("faketime", "ps");

scenario("a running agent stays alive, and keeps its alias, when the clock is set either way", async (world) => {
  const ann = await Peer.register(world, "ann");
  const rival = new Peer(world);
  for (const hours of [23, -23]) {
    const env = clockOffBy(world, hours);
    assert.equal((await rival.json(["list", "--all"], { env })).find(({ alias }) => alias === "ann").alive, true);
    assertRefused(await rival.c2c(["register", "--alias", "ann"], { env }), /held by the live session/);
  }
  await ann.kill();
  await rival.ok(["register", "--alias", "ann"]);
}, NEEDS);

scenario("an agent that has died is known to be dead when the clock has been set, either way", async (world) => {
  for (const hours of [1, -23]) {
    const ann = await Peer.register(world, "ann"), env = clockOffBy(world, hours), next = new Peer(world);
    await ann.kill();
    await next.ok(["register", "--alias", "ann"], { env });
    await next.kill();
  }
}, NEEDS);

scenario("an interval goes on at once when the clock has gone back", async (world) => {
  const [ann] = await peers(world, "ann");
  await ann.ok(["schedule", "set", "beat", "--interval", "1s", "--message", "beat"]);
  const env = clockOffBy(world, -5);

  await until("a firing", async () => contents(await ann.json(["poll-inbox"], { env })).includes("beat"), 15_000);
}, NEEDS);

scenario("a cron schedule that fired under a wrong clock goes back with it, and fires no slot twice", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["schedule", "create", "bob", "--cron", "0 0 1 1 *", "--tz", "UTC", "happy new year"]);
  const [{ fire_at }] = await bob.json(["schedule", "list"]);
  const env = clockOffBy(world, Math.ceil((Date.parse(fire_at) - Date.now()) / 3_600_000) + 1);
  assert.deepEqual(contents(await bob.json(["poll-inbox"], { env })), ["happy new year"]);

  assert.equal((await bob.json(["schedule", "list"]))[0].fire_at, fire_at);
  assert.deepEqual(await bob.json(["poll-inbox"], { env }), []);
}, NEEDS);

scenario("a wake that was lost before the clock went back is repeated", async (world) => {
  const ann = await Peer.register(world, "ann");
  const claude = await Hooked.start(world);
  await ann.send(claude.alias, "one");
  await claude.woken();

  Object.assign(claude.env, clockOffBy(world, -5));

  const listen = ["timeout", "20", "c2c", "hook", "claude", "listen"];
  assert.equal((await claude.run(listen, claude.payload("Stop"))).code, 2);
}, NEEDS);
