import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Harness } from "../attach/harness.ts";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { filesHolding, stateHome, storePath } from "../support/layout.ts";
import { contents, Peer } from "../support/peer.ts";
import { until } from "../support/world.ts";
import { frozenWriter, refusingWrites } from "./weather.ts";

scenario("an attached session wakes again although the end of its turn could not be stored", async (world) => {
  const ann = await Peer.register(world, "ann");
  const bob = await Harness.start(world, "bob");
  await bob.ask("turn", { origin: "person" });
  {
    using _ = refusingWrites(world, "peers");
    assert.match((await bob.request("idle")).error.message, /disk is full/);
  }
  await ann.send("bob", "one");

  assert.equal((await bob.wake()).display, "[ann] one");
});

scenario("an attach that cannot store its start exits, so that its harness starts another", async (world) => {
  await Peer.register(world, "ann");
  using _ = refusingWrites(world, "peers", "NEW.wakeRoute IS NOT NULL");
  const bob = new Harness(world);
  let hasEnded = false;
  bob.ended.then(() => hasEnded = true);

  assert.match((await bob.request("start", { session_id: "bob" })).error.message, /disk is full/);
  await until("its exit", () => hasEnded, 15_000);
});

scenario("an attach outlives a poll that it cannot settle, whose mail comes again as a repeat", async (world) => {
  const ann = await Peer.register(world, "ann");
  const bob = await Harness.start(world, "bob");
  await ann.send("bob", "one");
  const poll = () => bob.ask("call", { name: "poll_inbox" });
  {
    using _ = refusingWrites(world, "copies", "NEW.endedAt IS NOT NULL");
    assert.equal((await poll()).length, 1);
    await bob.ask("tools");
  }
  assert.deepEqual((await poll()).map(({ content, repeat }) => [content, repeat]), [["one", true]]);
});

scenario("a poll that is refused as a tool settles nothing, through MCP or attach", async (world) => {
  const ann = await Peer.register(world, "ann");
  const [bob, cat] = [await Harness.start(world, "bob"), await Peer.register(world, "cat")];
  for (const to of ["bob", "cat"]) await ann.send(to, "one");
  const stdin = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "poll_inbox" } }) + "\n";
  {
    using _ = refusingWrites(world, "copies", "NEW.leasedBy = 'command'");
    assert.match((await bob.ask("tool", { name: "poll_inbox" })).text, /disk is full/);
    await bob.ask("tools");
    assert.match((await cat.ok(["mcp"], { stdin })).stdout, /disk is full/);
  }
  assert.deepEqual([contents(await bob.ask("call", { name: "poll_inbox" })), await cat.poll()], [["one"], ["one"]]);
});

scenario("a background hook that starts behind a frozen writer still wakes its session", async (world) => {
  const ann = await Peer.register(world, "ann");
  const claude = await Hooked.start(world);
  await ann.send(claude.alias, "one");
  let woken;
  {
    using _ = frozenWriter(world);
    woken = claude.woken();
    woken.catch(() => {});
    // Two hooks give up one after the other, so the first to start has waited its time too.
    for (const event of ["Stop", "Stop"]) await claude.c2c(["hook", "claude"], claude.payload(event));
  }
  assert.match(await woken, /c2c mail/);
});

scenario("a hook whose commit fails prints no mail", async (world) => {
  const ann = await Peer.register(world, "ann");
  const claude = await Hooked.start(world);
  await ann.send(claude.alias, "one");
  const database = new DatabaseSync(storePath(world));
  // Each statement succeeds, and the commit does not, as on a full disk.
  database.exec(`CREATE TABLE debt (peerId REFERENCES peers DEFERRABLE INITIALLY DEFERRED);
    CREATE TRIGGER outage AFTER UPDATE ON copies BEGIN INSERT INTO debt VALUES (-1); END`);
  database.close();

  const result = await claude.c2c(["hook", "claude"], claude.payload("UserPromptSubmit", { prompt: "Go" }));

  assert.deepEqual([result.code, result.stdout], [0, ""]);
  assert.match(result.stderr, /FOREIGN KEY/);
});

scenario("mail whose hook was killed after its commit comes again, and is not taken for seen", async (world) => {
  const ann = await Peer.register(world, "ann");
  const claude = await Hooked.start(world);
  const { message_id } = await ann.send(claude.alias, "one");
  // Its output is a pipe that is full, so it cannot finish.
  const script = "mkfifo pipe; exec 3<>pipe; dd if=/dev/zero of=pipe oflag=nonblock; exec c2c hook claude >&3";
  const hook = world.spawn(["sh", "-c", script], { env: claude.env });
  await new Blob([claude.payload("UserPromptSubmit", { prompt: "Go" }).stdin as string]).stream().pipeTo(hook.stdin);
  await until("its commit", async () => (await ann.json(["trace", message_id])).copies[0].state === "handed", 15_000);
  hook.kill("SIGKILL");
  await hook.output();

  const [mail] = envelopesIn(await claude.fire("PostToolBatch"));

  assert.deepEqual([mail.body, mail.attributes.repeat], ["one", "true"]);
  assert.equal(await claude.fire("PostToolBatch"), "");
  assert.equal((await ann.json(["trace", message_id])).copies[0].state, "seen");
});

scenario("a background hook that loses its parent does not end a session whose agent runs", async (world) => {
  const ann = await Peer.register(world, "ann");
  const claude = await Hooked.start(world);
  // The shell stands where the hook's predecessor does after an upgrade.
  const parent = world.spawn(["sh", "-c", "c2c hook claude listen; :"], { env: claude.env });
  await new Blob([claude.payload("Stop").stdin as string]).stream().pipeTo(parent.stdin);
  const row = async () => (await ann.json(["list", "--all"])).find(({ alias }) => alias === claude.alias);
  await until("it to listen", async () => (await row()).wake.expected, 15_000);

  parent.kill("SIGKILL");
  await parent.output(); // Ends when the hook has closed its streams.

  assert.equal((await row()).alive, true);
}, needs("ps"));

scenario("a receiver removes an ephemeral body that a crash left behind", async (world) => {
  const [ann] = [await Peer.register(world, "ann"), await Peer.register(world, "bob")];
  await ann.send("bob", "still awaited", "--ephemeral");
  const leftover = join(stateHome(world), "ephemeral", "999");
  Deno.writeTextFileSync(leftover, "left behind");

  await Harness.start(world, "cat");

  await until("its removal", () => !existsSync(leftover), 30_000);
  assert.equal(filesHolding(stateHome(world), "still awaited").length, 1);
});
