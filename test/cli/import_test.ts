import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { needs } from "../rig/needs.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { doorbell, filesHolding, filesUnder, repoRoot } from "../support/layout.ts";
import { Monitor } from "../support/monitor.ts";
import { contents, Peer, peers } from "../support/peer.ts";
import type { World } from "../support/world.ts";

const TS = 1790000000.25;

function letter(content: string, extra = {}) {
  return { from_alias: "ann", to_alias: "bob", content, ts: TS, ...extra };
}

/** Writes a broker as the OCaml c2c leaves it, and gives the text of each file. */
function writeOldBroker(root: string, save = (text: string) => text): string[] {
  const pretty = (value: unknown) => JSON.stringify(value, null, 2) + "\n";
  const jsonl = (...rows: unknown[]) => rows.map((row) => JSON.stringify(row) + "\n").join("");
  const files = {
    "registry.json": pretty([
      { session_id: "ann-session", alias: "ann", registered_at: TS },
      { session_id: "bob-session", alias: "bob", client_type: "codex", dnd: true, dnd_since: TS },
    ]),
    "bob-session.inbox.json": pretty([letter("same", { message_id: "old-1" }), letter("same"), letter("same")]),
    "archive/bob-session.jsonl": jsonl({ ...letter("archived"), session_id: "bob-session", drained_at: TS }),
    "rooms/core/members.json": pretty([{ alias: "bob", session_id: "bob-session", joined_at: TS }]),
    "rooms/core/history.jsonl": jsonl({ ts: TS, from_alias: "ann", content: "posted" }),
    "rooms/core/meta.json": pretty({ visibility: "gated", invited_members: ["cat"], created_by: "ann" }),
    "dead-letter.jsonl": jsonl({ note: "not understood, but not lost" }),
  };
  return Object.entries(files).map(([name, text]) => {
    Deno.mkdirSync(dirname(join(root, name)), { recursive: true });
    Deno.writeTextFileSync(join(root, name), save(text));
    return save(text);
  });
}

function oldBob(world: World, env = {}) {
  return new Peer(world, { sessionId: "bob-session", env });
}

function assertKept(world: World, texts: string[]) {
  const found = filesUnder(world.dir).map(([, bytes]) => bytes.toHex());
  for (const text of texts) assert.ok(found.includes(new TextEncoder().encode(text).toHex()), text);
}

const WAYS_TO_SAVE: Record<string, (text: string) => string> = {
  "as written": (text) => text,
  "with a BOM and CRLF": (text) => "\uFEFF" + text.replaceAll("\n", "\r\n"),
};

for (const [way, save] of Object.entries(WAYS_TO_SAVE)) {
  scenario(`an old broker, ${way}, is imported whole and once, and its files are kept`, async (world) => {
    const originals = writeOldBroker(repoRoot(world), save);
    const bob = oldBob(world);
    assertShape(await bob.json(["whoami"]), { alias: "bob" });
    assert.deepEqual(aliases(await bob.json(["list", "--all"])), ["ann", "bob"]);
    assertShape(await bob.json(["dnd", "status"]), { dnd: true });
    assertShape(await bob.json(["history"]), [{ content: "archived", drained_at: TS }]);
    assertShape(await bob.json(["poll-inbox"]), [
      { from_alias: "ann", content: "same", message_id: "old-1", ts: TS },
      { content: "same", message_id: String },
      { content: "same", message_id: String },
    ]);
    assertShape(await bob.json(["my-rooms"]), [{ room_id: "core", members: ["bob"], visibility: "gated" }]);
    assertShape(await bob.json(["rooms", "visibility", "core"]), { invited_members: ["cat"] });
    assertShape(await bob.json(["rooms", "history", "core"]), [{ ts: TS, from_alias: "ann", content: "posted" }]);
    assert.deepEqual(await bob.poll(), []);
    assertKept(world, originals);
  });
}

scenario("an old broker in an island is imported once by commands that start together", async (world) => {
  const root = join(world.dir, "island");
  writeOldBroker(root);
  const bob = oldBob(world, { C2C_MCP_BROKER_ROOT: root });
  const polls = await Promise.all(Array.from({ length: 6 }, () => bob.poll()));
  assert.deepEqual(polls.flat(), ["same", "same", "same"]);
});

scenario("a peer of an old broker in another repository can be written to", async (world) => {
  writeOldBroker(repoRoot(world));
  const cat = await Peer.register(world, "cat", { cwd: await world.repo() });
  await cat.send("bob", "new");
  assert.deepEqual(await oldBob(world).poll(), ["same", "same", "same", "new"]);
}, needs("git"));

scenario("bodies that appear in an inbox file later are imported, never rung over", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const bell = doorbell(repoRoot(world), bob.sessionId);
  const texts = ["found by a send", "found by a peek", "found by a poll"].map((body) => JSON.stringify([letter(body)]));
  Deno.writeTextFileSync(bell, texts[0]!);
  await ann.send("bob", "ours");
  assert.match(Deno.readTextFileSync(bell), /^\[\]\s*$/);
  assert.deepEqual((await bob.poll()).sort(), ["found by a send", "ours"]);
  Deno.writeTextFileSync(bell, texts[1]!);
  assert.deepEqual(await bob.peek(), ["found by a peek"]);
  Deno.writeTextFileSync(bell, texts[2]!);
  assert.deepEqual(await bob.poll(), ["found by a peek", "found by a poll"]);
  assertKept(world, texts);
});

scenario("a running monitor picks up what the old tool writes", async (world) => {
  const [bob] = await peers(world, "bob");
  const monitor = await Monitor.start(bob);
  const bell = doorbell(repoRoot(world), bob.sessionId);
  Deno.writeTextFileSync(`${bell}.tmp.1`, JSON.stringify([letter("from the old tool")]));
  Deno.renameSync(`${bell}.tmp.1`, bell);
  assert.deepEqual(await monitor.bodiesUpTo("from the old tool"), ["from the old tool"]);
});

scenario("a malformed row is set aside and the rest delivered", async (world) => {
  const [bob] = await peers(world, "bob");
  const text = JSON.stringify([letter("one"), { from_alias: "ann", content: 7 }, null, letter("two")]);
  Deno.writeTextFileSync(doorbell(repoRoot(world), bob.sessionId), text);
  const { stdout, stderr } = await bob.ok(["poll-inbox", "--json"]);
  assert.deepEqual(contents(JSON.parse(stdout)), ["one", "two"]);
  assert.match(stderr, /inbox\.json/);
  assertKept(world, [text]);
});

scenario("an inbox file that is cut short is kept and reported, and stops no other mail", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const text = JSON.stringify([letter("half")]).slice(0, -10);
  Deno.writeTextFileSync(doorbell(repoRoot(world), bob.sessionId), text);
  const sent = await ann.ok(["send", "bob", "ours"]);
  const polled = await bob.ok(["poll-inbox"]);
  assert.equal(polled.stdout, "[ann] ours\n");
  assert.match(sent.stderr + polled.stderr, /inbox\.json/);
  assertKept(world, [text]);
});

scenario("an imported ephemeral body is in no file once it is settled", async (world) => {
  const [bob] = await peers(world, "bob");
  const rows = [letter("lasting"), letter("swordfish", { ephemeral: true })];
  Deno.writeTextFileSync(doorbell(repoRoot(world), bob.sessionId), JSON.stringify(rows));
  assert.deepEqual(await bob.poll(), ["lasting", "swordfish"]);
  assert.deepEqual(filesHolding(world.dir, "swordfish"), []);
  assert.equal(filesHolding(repoRoot(world), "lasting").length, 1, "the rest of the original is kept");
});
