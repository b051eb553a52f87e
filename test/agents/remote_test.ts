// Takes about 15 s on 0.8 cores.
import assert from "node:assert/strict";
import { Harness } from "../attach/harness.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { answerTo, envelopesIn } from "../support/envelopes.ts";
import { contents } from "../support/peer.ts";
import { pairedMachines, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";
import { end, next, rowsIn, start, untilReported } from "./stage.ts";

const NEEDS = needs("git", "ps");

async function machines(world: World) {
  return await pairedMachines(world, await Relay.start(world));
}

scenario("an answer from another machine goes to the asker, whoever has its name by then", async (world) => {
  const { laptop, server } = await machines(world), home = laptop.world;
  const [app, lib] = [await home.repo("app"), await home.repo("lib")];
  const [asker, namesake] = [await start(home, "lead", app), await start(home, "lead", lib)];
  const bob = await start(server.world, "bob"), asks = [];
  for (const text of ["one", "two", "three"]) asks.push((await asker.json(["ask", "bob@server", text])).message_id);
  await namesake.send("bob@server", "written more recently");
  await until("all four", async () => (await bob.peek()).length === 4);
  await untilReported(server, namesake, "lead");
  assertRefused(await bob.c2c(["send", "lead@laptop", "x"]), /Several agents on laptop are called "lead".*--reply-to/);

  await bob.ok(["ack", asks[0], "past a namesake"]);
  assert.deepEqual(contents(await next(asker)), ["past a namesake"]);

  await asker.ok(["rename", "chief"]);
  const taker = await start(home, "lead", app);
  await bob.send("lead@laptop", "past a taker", "--reply-to", asks[1]);
  assert.deepEqual(contents(await next(asker)), ["past a taker"]);

  await asker.kill();
  await asker.ok(["sweep"]);
  await bob.ok(["ack", asks[2], "past a sweep"]);
  await until("the last ask to close", () => rowsIn(home, "SELECT 1 FROM asks WHERE outcome = 'acked'").length === 3);
  assert.deepEqual(await (await start(home, "chief", app)).poll(), ["past a sweep"]);
  assert.deepEqual([await namesake.poll(), await taker.poll()], [[], []]);
}, NEEDS);

scenario("a name means the agent of one's own project, and a reply reaches any other", async (world) => {
  const { laptop, server } = await machines(world), home = laptop.world;
  const own = await start(home, "lead", await home.repo("app", "git@example.org:team/app.git"));
  const other = await start(home, "lead", await home.repo("lib", "git@example.org:team/lib.git"));
  const cwd = await server.world.repo("app", "https://example.org/team/app");
  const [bob, cat] = [new Harness(server.world, { cwd }), await start(server.world, "cat", cwd)];
  await bob.ask("start", { session_id: "bob-session", alias: "bob" });
  await untilReported(server, other, "lead");

  await cat.send("lead@laptop", "by name");
  assert.deepEqual(contents(await next(own)), ["by name"]);
  assert.deepEqual((await cat.json(["send-all", "--exclude", "bob", "to all"])).sent_to, ["lead@laptop"]);
  assert.deepEqual([contents(await next(own)), await other.poll()], [["to all"], []]);

  await end(home, own);
  await until(
    "its end to be heard of",
    () => /ended_namesakes/.test(rowsIn(server.world, "SELECT roster FROM machines")[0].roster),
  );
  await cat.send("lead@laptop", "while it is down");
  assertShape(contents(await next(cat)), [/^lead has ended without reading/]);
  assert.deepEqual([await other.poll(), await (await start(home, "lead", own.cwd)).poll()], [[], ["while it is down"]]);

  const { message_id } = await other.send("bob@server", "from the other project");
  const { input } = answerTo(envelopesIn((await bob.wake()).text).at(-1)!, "to the other");
  await bob.ask("call", { name: "reply", arguments: input });
  assertShape(await next(other), [{ content: "to the other", in_reply_to: message_id }]);
}, NEEDS);

scenario("mail and waits follow an agent of another machine through a rename and a takeover", async (world) => {
  const { laptop, server } = await machines(world);
  const [ann, bob, cat] = [
    await start(laptop.world, "ann"),
    await start(server.world, "bob"),
    await start(server.world, "cat"),
  ];
  await untilReported(laptop, cat, "cat");
  await ann.ok(["wait", "--from", "cat@server"]);
  await server.ok(["relay", "disconnect"]);
  await ann.send("bob@server", "for the first bob");
  await bob.ok(["rename", "rob"]);
  const taker = await start(server.world, "bob");
  await server.ok(["relay", "connect"]);
  assert.deepEqual([contents(await next(bob)), await taker.poll()], [["for the first bob"], []]);

  await bob.kill();
  await cat.ok(["rename", "rob"]);
  await cat.send("ann@laptop", "from cat");
  assertShape(await next(ann), [{ from_alias: "rob@server" }]);
  assert.deepEqual(await ann.json(["wait", "list"]), []);
}, NEEDS);

scenario("a sender that has restarted hears that its mail came back, or was left unread", async (world) => {
  const { laptop, server } = await machines(world);
  const [ann, bob] = [await start(laptop.world, "ann"), await start(server.world, "bob")];
  await untilReported(laptop, bob, "bob");
  await server.ok(["relay", "disconnect"]);
  await ann.ok(["ask", "carl@server", "Are you there?"]);
  await ann.send("bob@server", "too late");
  await ann.kill();
  await bob.kill();
  const again = await start(laptop.world, "ann");

  await server.ok(["relay", "connect"]);

  await until("two notices", async () => (await again.peek()).length === 2);
  assertShape(await again.poll(), [/to carl@server was not delivered/, /^bob has ended without reading/]);
  assert.deepEqual(await again.json(["asks"]), []);
}, NEEDS);

scenario("odd mail arrives, comes back or is refused at once, and a schedule outlives a return", async (world) => {
  const { laptop, server } = await machines(world);
  const ann = await start(laptop.world, "ann", undefined, { C2C_MCP_CLIENT_TYPE: "aider/0.8" });
  const bob = await start(server.world, "bob");

  await ann.send("bob@server", "from an odd client");
  assert.deepEqual(contents(await next(bob)), ["from an odd client"]);
  await untilReported(server, ann, "ann");
  assertRefused(await ann.c2c(["ask", "bob@server", "x", "--expires", "9999d"]), /at most 3650 days/);

  // A later c2c may have items that this one does not know. The outbox passes on whatever it holds.
  await laptop.ok(["relay", "disconnect"]);
  const [{ message_id: newer }, { message_id: unfit }] = [
    await ann.send("bob@server", "a"),
    await ann.send("bob@server", "b"),
  ];
  const item = JSON.stringify({ type: "todo", id: newer, to: { alias: "bob" } });
  rowsIn(laptop.world, `UPDATE outbox SET item = '${item}' WHERE messageId = '${newer}'`);
  rowsIn(laptop.world, `UPDATE messages SET ts = -1 WHERE messageId = '${unfit}'`);
  await laptop.ok(["relay", "connect"]);
  await until("both to come back", async () => (await ann.peek()).length === 2);
  assertShape(await ann.poll(), [/its ts cannot cross a relay/, /the c2c there cannot read it/]);
  assertShape(await ann.json(["trace", newer]), { copies: [{ state: "returned" }] });

  await ann.ok(["schedule", "create", "carl@server", "--cron", "0 9 * * *", "daily"]);
  const fire = () => rowsIn(laptop.world, "UPDATE schedules SET dueAt = unixepoch() - 1 - abs(random() % 1000)");
  fire();
  assertShape(contents(await next(ann)), [/to carl@server was not delivered/]);
  const carl = await start(server.world, "carl");
  fire();
  await ann.poll();
  assert.deepEqual(contents(await next(carl)), ["daily"]);
}, NEEDS);
