// Takes about 10 s on 1 cores.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { Harness } from "../attach/harness.ts";
import { aliases, assertRefused, assertShape, scenario } from "../support/checks.ts";
import { doorbell, repoRoot, stateHome, storePath } from "../support/layout.ts";
import { Monitor } from "../support/monitor.ts";
import { contents, Peer, peers } from "../support/peer.ts";
import { killIfRunning, type World } from "../support/world.ts";

function sql(path: string, text: string) {
  using database = new DatabaseSync(path);
  database.exec(text);
}

function removeStore(world: World) {
  for (const { name } of Deno.readDirSync(stateHome(world))) {
    if (name.startsWith("c2c.db")) Deno.removeSync(`${stateHome(world)}/${name}`);
  }
}

/** Overwrites the first page of a table. */
function damage(world: World, table: string) {
  using database = new DatabaseSync(storePath(world));
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  const page = Number(database.prepare("SELECT rootpage FROM sqlite_schema WHERE name = ?").get(table)!.rootpage);
  using file = Deno.openSync(storePath(world), { write: true });
  file.seekSync((page - 1) * 4096, Deno.SeekMode.Start);
  file.writeSync(new Uint8Array(4096).fill(0xa5));
}

scenario("a backup is one private file with no ephemeral or deleted text, and overwrites nothing", async (world) => {
  const [ann] = await peers(world, "ann", "bob");
  await ann.send("bob", "a secret", "--ephemeral");
  await ann.send("bob", "erased words ".repeat(500));
  sql(storePath(world), "UPDATE messages SET body = x'41' WHERE NOT ephemeral");
  await ann.send("bob", "precious");
  const folder = `${world.dir}/backups`;
  Deno.mkdirSync(folder);
  Deno.symlinkSync(folder, `${world.home}/link`);
  assertShape(await ann.json(["backup", "link/b.db"]), { file: Deno.realPathSync(folder) + "/b.db", messages: 3 });
  assert.deepEqual([...Deno.readDirSync(folder)].map(({ name }) => name), ["b.db"]);
  assert.equal(Deno.statSync(`${folder}/b.db`).mode! & 0o777, 0o600);
  const text = Deno.readTextFileSync(`${folder}/b.db`);
  assert.deepEqual(["precious", "a secret", "erased"].map((words) => text.includes(words)), [true, false, false]);

  assertRefused(await ann.c2c(["backup", "link/b.db"]), /exists.*--force/);
  await ann.ok(["backup", "link/b.db", "--force"]);
  await ann.ok(["backup", ".c2c/c2c.db.bak"]);
  assertRefused(await ann.c2c(["backup", ".c2c/c2c.db", "--force"]), /uses that path/);
  assertRefused(await ann.c2c(["backup", "link", "--force"]), /not a file/);
  assertRefused(await ann.c2c(["backup", "nowhere/b.db"]), /folder does not exist/);
});

scenario("restore refuses what is no sound backup, and upgrades an old one without changing it", async (world) => {
  const file = `${world.dir}/old.db`;
  const ann = new Peer(world, { sessionId: "ann-session" });
  const restore = () => ann.c2c(["restore", file]);
  assertRefused(await restore(), /no such file/);
  Deno.writeTextFileSync(file, "words\n".repeat(100));
  assertRefused(await restore(), /old\.db": it is damaged, or is no c2c store/);
  Deno.writeTextFileSync(file, "");
  sql(file, Deno.readTextFileSync(new URL("../fixtures/store_format_3.sql", import.meta.url)));
  const whole = Deno.readFileSync(file);
  sql(file, "PRAGMA user_version = 99");
  assertRefused(await restore(), /old\.db" has format 99/);
  Deno.writeFileSync(file, whole.slice(0, whole.length / 2));
  assertRefused(await restore(), /damaged/);

  Deno.writeFileSync(file, whole, { mode: 0o400 });
  assertShape(await ann.json(["restore", file]), { kept: null, paired_machines: ["server"] });
  assert.ok(Deno.readFileSync(file).toHex() === whole.toHex());
  assertShape(await ann.json(["list", "--all"]), [{ alias: "ann", open_asks: 1 }, { alias: "bob" }, {}, {}]);
  sql(storePath(world), "UPDATE machines SET revokedAt = 1");
  assertShape(await ann.json(["restore", file]), { added: { messages: 0, sessions: 0 }, paired_machines: [] });
  using database = new DatabaseSync(storePath(world));
  assertShape(database.prepare("SELECT revokedAt FROM machines").all(), [{ revokedAt: 1 }]);
});

scenario("restore brings back purged mail, and keeps what has happened since", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "ancient");
  await bob.poll();
  await ann.send("bob", "read since");
  await ann.ok(["backup", "b.db"]);
  await ann.send("bob", "newer", "--ephemeral");
  await ann.ok(["purge", "--older-than", "0s"]);
  await bob.ok(["poll-inbox"]);
  await ann.send("bob", "unread", "--ephemeral");
  assert.deepEqual(await ann.json(["search", "ancient"]), []);
  assertShape(await ann.json(["restore", "b.db"]), { added: { messages: 1 }, kept: null });
  assert.deepEqual(contents(await ann.json(["search", "ancient"])), ["ancient"]);
  assert.deepEqual(await bob.poll(), ["unread"]);
});

scenario("restore into a store that was started afresh gives nobody another's id or mail", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await bob.send("ann", "history");
  await ann.poll();
  await ann.send("bob", "for bob");
  await ann.send("bob", "gone", "--ephemeral");
  await bob.send("ann", "more history");
  await ann.poll();
  await ann.ok(["backup", "b.db"]);
  removeStore(world);
  await ann.ok(["register", "--alias", "ann"]);
  const cy = await Harness.start(world, "cy");
  await cy.event("ready");
  const monitor = await Monitor.start(ann);
  await ann.ok(["restore", "b.db"]);
  assertShape(await ann.json(["restore", "b.db"]), { added: { messages: 0, sessions: 0 } });

  const { message_id } = await ann.send("cy", "for cy");
  assertShape(await cy.wake(), { ids: [message_id] });
  assert.deepEqual(await bob.poll(), ["for bob"]);
  await bob.send("ann", "for ann");
  assert.deepEqual(await monitor.bodiesUpTo("for ann"), ["for ann"]);
  await monitor.stop();
});

scenario("running agents follow a damaged store that is rebuilt, with the mail that it still held", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "older");
  await ann.ok(["backup", "b.db"]);
  const cy = await Harness.start(world, "cy");
  await cy.event("ready");
  const monitor = await Monitor.start(ann);
  await ann.send("bob", "newer", "--ephemeral");
  damage(world, "remembered_names");
  assertRefused(await ann.c2c(["health"]), /damaged.*`c2c restore FILE`/);
  assertRefused(await ann.c2c(["backup", "c.db"]), /damaged/);
  const { kept } = await ann.json(["restore", "b.db"]);
  assert.ok(Deno.statSync(`${kept}/c2c.db`).size > 0);

  const { message_id } = await ann.send("cy", "for cy");
  assertShape(await cy.wake(), { ids: [message_id] });
  await bob.send("ann", "for ann");
  assert.deepEqual(await monitor.bodiesUpTo("for ann"), ["for ann"]);
  await monitor.stop();
  assert.deepEqual(await bob.poll(), ["older", "newer"]);
  await ann.ok(["health"]);
});

scenario("after the whole store is lost, cursors hold and no running process gets another's id", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "older", "--ephemeral");
  await ann.ok(["backup", "b.db"]);
  const cy = await Peer.register(world, "cy"), eve = await Harness.start(world, "eve");
  await eve.event("ready");
  const [known, unknown] = [await Monitor.start(ann), await Monitor.start(cy)];
  await bob.send("ann", "lost");
  await known.bodiesUpTo("lost");
  Deno.removeSync(storePath(world));
  assertShape(await ann.json(["restore", "b.db"]), { unknown_sessions: 2, kept: String });

  const dee = await Peer.register(world, "dee");
  await bob.send("ann", "for ann");
  await bob.send("dee", "for dee");
  assert.deepEqual(await known.bodiesUpTo("for ann"), ["lost", "for ann"]);
  assert.deepEqual([await dee.poll(), await bob.poll(), unknown.events()], [["for dee"], ["older"], []]);
  await known.stop();
  Deno.writeTextFileSync(doorbell(repoRoot(world), "eve-session"), "[] "); // Sooner than its slow timer.
  await eve.ended; // Its plugin would start it again, which registers the session anew.
  assert.deepEqual(aliases(await ann.json(["list"])), ["ann", "bob", "dee"]);
});

scenario("restore repairs a store over which a backup was copied, and finishes a swap that was cut", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "older");
  await ann.ok(["backup", "b.db"]);
  await ann.send("bob", "newer");
  await ann.ok(["backup", "c.db"]);
  Deno.writeTextFileSync(storePath(world), "");
  Deno.renameSync(`${world.home}/c.db`, `${storePath(world)}-rebuilt`);
  await ann.ok(["restore", "b.db"]);
  assert.deepEqual(await bob.peek(), ["older", "newer"]);

  await ann.send("bob", "newest");
  Deno.copyFileSync(`${world.home}/b.db`, storePath(world));
  await ann.ok(["restore", "b.db"]);
  await ann.ok(["health"]);
  assert.equal((await bob.poll())[0], "older");
});

scenario("no mail is lost that is sent during a backup, or during restores that are killed", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const sent: string[] = [];
  let isDone = false;
  const sending = (async () => {
    for (let n = 0; !isDone; n++) if ((await ann.c2c(["send", "bob", `m${n}`])).code === 0) sent.push(`m${n}`);
  })();
  await ann.ok(["backup", "b.db"]);
  damage(world, "remembered_names");
  // Each of these names appears at a later step of a restore.
  for (const step of ["restore.tmp", "damaged-", "c2c.db-rebuilt"]) {
    const watcher = Deno.watchFs(stateHome(world));
    const child = ann.spawn(["restore", "b.db"]);
    const ended = child.output().then(() => watcher.close());
    for await (const { paths } of watcher) if (paths.some((path) => path.includes(step))) killIfRunning(child);
    await ended;
  }
  await ann.ok(["restore", "b.db"]);
  isDone = true;
  await sending;
  await ann.ok(["health"]);
  assert.ok(sent.length > 0);
  assert.deepEqual(await bob.poll(), sent);
});

scenario("a running receiver outlives a store that is replaced by garbage and restored", async (world) => {
  const [ann] = await peers(world, "ann");
  const cy = await Harness.start(world, "cy");
  await cy.event("ready");
  await ann.ok(["backup", "b.db"]);
  sql(storePath(world), "PRAGMA wal_checkpoint(TRUNCATE)");
  Deno.writeTextFileSync(`${world.dir}/garbage`, "garbage\n".repeat(1000));
  Deno.renameSync(`${world.dir}/garbage`, storePath(world));
  const { kept } = await ann.json(["restore", "b.db"]);
  assert.match(Deno.readTextFileSync(`${kept}/c2c.db`), /^garbage/);
  const { message_id } = await ann.send("cy", "for cy");
  assertShape(await cy.wake(), { ids: [message_id] });
});
