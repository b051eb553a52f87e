// Takes about 15 s on 0.9 cores.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { needs } from "../rig/needs.ts";
import { assertRefused, scenario } from "../support/checks.ts";
import { doorbell, repoRoot, stateHome, storePath } from "../support/layout.ts";
import { lines } from "../support/lines.ts";
import { Peer, peers } from "../support/peer.ts";
import type { World } from "../support/world.ts";

const PAGE_BYTES = 4096;

async function storeWithMail(world: World) {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "precious");
  return { ann, bob };
}

/** Runs `script` in a mount namespace of its own, and gives the command that runs a program in there. */
async function mounted(world: World, script: string): Promise<string[]> {
  const holder = world.spawn(["unshare", "-rm", "sh", "-ec", `${script}; echo mounted; exec sleep 3600`]);
  const errors = new Response(holder.stderr).text();
  const output = lines(holder.stdout);
  if ((await output.next()).done) assert.fail(await errors);
  await output.return(null);
  return ["nsenter", "-t", String(holder.pid), "-U", "-m", "--preserve-credentials", "env", "-C", world.home];
}

const DAMAGE: Record<string, (bytes: Uint8Array) => Uint8Array> = {
  "is not a database": () => new TextEncoder().encode("garbage\n".repeat(1000)),
  "was emptied": () => new Uint8Array(),
  "was cut in half": (bytes) => bytes.slice(0, bytes.length / 2),
  "has corrupt pages": (bytes) => bytes.slice().fill(0xa5, PAGE_BYTES),
};

for (const [damage, inflict] of Object.entries(DAMAGE)) {
  scenario(`a store that ${damage} is reported, left as it is, and never passes for an empty inbox`, async (world) => {
    const { ann, bob } = await storeWithMail(world);
    const path = storePath(world);
    checkpoint(path);
    const whole = Deno.readFileSync(path);
    Deno.writeFileSync(path, inflict(whole));
    for (const args of [["poll-inbox"], ["peek-inbox"], ["list"], ["send", "ann", "hi"], ["register", "-a", "bob"]]) {
      const result = await bob.c2c([...args, "--json"]);
      assertRefused(result, /damaged/);
      assert.ok(result.stderr.includes(path), result.stderr);
      assert.notEqual(result.stdout.trim(), "[]");
    }
    assertRefused(await bob.c2c(["wait-inbox", "--timeout", "1"]), /damaged/, 2);
    assert.ok(Deno.readFileSync(path).toHex() === inflict(whole).toHex());
    Deno.writeFileSync(path, whole);
    assert.deepEqual([await ann.poll(), await bob.poll()], [[], ["precious"]]);
  });
}

scenario("a store that is gone from beside its log is reported, and the mail in the log survives", async (world) => {
  const { bob } = await storeWithMail(world);
  const path = storePath(world);
  Deno.renameSync(path, `${path}.moved`);
  assertRefused(await bob.c2c(["poll-inbox"]), /damaged/);
  Deno.renameSync(`${path}.moved`, path);
  assert.deepEqual(await bob.poll(), ["precious"]);
});

scenario("whichever single page is corrupt, a poll gives the mail or reports the damage", async (world) => {
  const { bob } = await storeWithMail(world);
  const path = storePath(world);
  checkpoint(path);
  const whole = Deno.readFileSync(path);
  for (let start = 0; start < whole.length; start += PAGE_BYTES) {
    for (const suffix of ["-wal", "-shm"]) rmSync(path + suffix, { force: true });
    Deno.writeFileSync(path, whole.slice().fill(0, start, start + PAGE_BYTES));
    const result = await bob.c2c(["poll-inbox"]);
    if (result.code === 0) assert.equal(result.stdout, "[ann] precious\n");
    else assertRefused(result, /damaged/);
  }
});

/** Folds the log into the database, so that the one file holds everything. */
function checkpoint(path: string) {
  using database = new DatabaseSync(path);
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
}

scenario("a store from a newer c2c is refused and left as it is", async (world) => {
  const { ann, bob } = await storeWithMail(world);
  using database = new DatabaseSync(storePath(world));
  const { user_version } = database.prepare("PRAGMA user_version").get()!;
  database.exec("PRAGMA user_version = 9999");
  assertRefused(await bob.c2c(["poll-inbox", "--json"]), /newer/);
  assertRefused(await ann.c2c(["send", "bob", "hi"]), /newer/);
  database.exec(`PRAGMA user_version = ${user_version}`);
  assert.deepEqual(await bob.poll(), ["precious"]);
});

scenario("sessions that start together in a new home all register", async (world) => {
  const started = await Promise.all(Array.from({ length: 12 }, (_, index) => Peer.register(world, `peer${index}`)));
  assert.equal((await started[0]!.json(["list"])).length, 12);
});

scenario("of sessions that race for one alias, exactly one gets it", async (world) => {
  const results = await Promise.all(Array.from({ length: 8 }, () => new Peer(world).c2c(["register", "-a", "ann"])));
  assert.deepEqual(results.map((result) => result.code).sort(), [0, 1, 1, 1, 1, 1, 1, 1]);
});

scenario("an inbox holds 10,000 unread, refuses the next with that number, and holds up no one else", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  const backlog = Array.from(
    { length: 9_999 },
    (_, ts) => ({ from_alias: "ann", to_alias: "bob", content: "old", ts }),
  );
  Deno.writeTextFileSync(doorbell(repoRoot(world), bob.sessionId), JSON.stringify(backlog));
  assert.equal((await bob.peek()).length, 9_999);
  await ann.send("bob", "the last that fits");
  assertRefused(await ann.c2c(["send", "bob", "one too many"]), /10,?000/);
  const { sent_to, skipped } = await ann.json(["send-all", "everyone"]);
  assert.deepEqual([sent_to, skipped[0].alias, await cat.poll()], [["cat"], "bob", ["everyone"]]);
  assert.equal((await bob.poll()).length, 10_000);
  await ann.send("bob", "room again");
});

scenario("a full disk refuses a send with the cause, and loses nothing that was confirmed", async (world) => {
  const { ann, bob } = await storeWithMail(world);
  const inside = await mounted(
    world,
    "mv .c2c saved; mkdir .c2c; mount -t tmpfs -o size=2m none .c2c; cp -a saved/. .c2c",
  );
  await world.run([...inside, "sh", "-c", "cat /dev/zero > .c2c/filler"]);
  const result = await ann.run([...inside, "c2c", "send", "--stdin", "bob"], { stdin: "x".repeat(500_000) });
  assertRefused(result, /full|space/);
  assert.equal(result.stdout, "");
  const squeezed = await bob.run([...inside, "c2c", "poll-inbox"]);
  assert.notEqual(squeezed.stdout, "(no messages)\n");
  await world.run([...inside, "rm", ".c2c/filler"]);
  assert.equal((await ann.run([...inside, "c2c", "send", "bob", "later"])).code, 0);
  const { stdout } = await bob.run([...inside, "c2c", "poll-inbox"]);
  assert.match((squeezed.code === 0 ? squeezed.stdout : "") + stdout, /^\[ann\].* precious\n\[ann\] later\n$/);
}, needs("user namespaces"));

scenario("a read-only store can be peeked at, and refuses a poll or a send with its path", async (world) => {
  const { ann, bob } = await storeWithMail(world);
  const inside = await mounted(world, "mount --bind .c2c .c2c; mount -o remount,bind,ro .c2c");
  for (
    const result of [
      await bob.run([...inside, "c2c", "poll-inbox"]),
      await ann.run([...inside, "c2c", "send", "bob", "hi"]),
    ]
  ) {
    assertRefused(result, /read-only/);
    assert.ok(result.stderr.includes(stateHome(world)), result.stderr);
    assert.equal(result.stdout, "");
  }
  assert.deepEqual(await bob.run([...inside, "c2c", "peek-inbox"]), {
    code: 0,
    stdout: "[ann] precious\n",
    stderr: "",
  });
  assert.deepEqual(await bob.poll(), ["precious"]);
}, needs("user namespaces"));

scenario("mail that went with a damaged log does not pass for an empty inbox", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const log = `${storePath(world)}-wal`;
  // A send that happens to empty the log leaves nothing in it to damage.
  do await ann.send("bob", "confirmed"); while (Deno.statSync(log).size === 0);
  Deno.writeFileSync(log, Deno.readFileSync(log).fill(7, 0, 200));

  assertRefused(await bob.c2c(["poll-inbox"]), /damaged.*message\(s\) are gone/);
});

scenario("a state home that has been moved keeps its mail, and rings its doorbells in the new place", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "before");
  const moved = `${world.dir}/moved`;
  Deno.mkdirSync(moved);
  Deno.renameSync(stateHome(world), `${moved}/c2c`);
  world.env.C2C_STATE_HOME = moved;

  assert.equal((await ann.ok(["send", "--json", "bob", "after"])).stderr, "");

  assert.deepEqual(await bob.poll(), ["before", "after"]);
  assert.throws(() => Deno.statSync(repoRoot(world)), Deno.errors.NotFound);
});
