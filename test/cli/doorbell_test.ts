import assert from "node:assert/strict";
import { basename } from "node:path";
import { scenario } from "../support/checks.ts";
import { doorbell, pathsUnder, repoRoot, sessionsRoot, stamp, stateHome, unlessGone } from "../support/layout.ts";
import { Monitor } from "../support/monitor.ts";
import { Peer, peers } from "../support/peer.ts";

scenario("register makes a doorbell, and every arrival changes it without putting a body in it", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const bell = doorbell(repoRoot(world), bob.sessionId);
  const stamps = new Set([stamp(bell)]);
  for (const flags of [[], ["--note"], ["--ephemeral"]]) {
    await ann.send("bob", "hi", ...flags);
    stamps.add(stamp(bell));
    assert.match(Deno.readTextFileSync(bell), /^\[\]\s*$/);
  }
  assert.equal(stamps.size, 4);
});

scenario("a peek or an empty poll leaves the doorbell alone, as does mail for someone else", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const bell = doorbell(repoRoot(world), bob.sessionId);
  await ann.send("bob", "hi");
  const rung = stamp(bell);
  await bob.peek();
  assert.equal(stamp(bell), rung);
  await bob.poll();
  const drained = stamp(bell);
  await bob.poll();
  await bob.send("ann", "reply");
  assert.equal(stamp(bell), drained);
});

scenario("mail can be read by the time a watcher of the folder hears of it", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  using watcher = Deno.watchFs(repoRoot(world));
  const sent = ann.send("bob", "hi");
  for await (const { kind, paths } of watcher) {
    if (kind !== "access" && paths.some((path) => basename(path).startsWith(`${bob.sessionId}.inbox.json`))) break;
  }
  assert.deepEqual(await bob.peek(), ["hi"]);
  await sent;
});

scenario("broadcasts and room posts ring too, in every broker that the peer is in", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await bob.ok(["register", "--cross-repo", "-a", "bob"]);
  for (const peer of [ann, bob]) await peer.ok(["rooms", "join", "dev"]);
  const bells = [repoRoot(world), sessionsRoot(world)].map((root) => doorbell(root, bob.sessionId));
  for (const args of [["send", "bob"], ["send-all"], ["rooms", "send", "dev"]]) {
    const before = bells.map(stamp);
    await ann.ok([...args, "hi"]);
    assert.deepEqual(bells.filter((bell, index) => stamp(bell) === before[index]), [], args.join(" "));
  }
});

scenario("a deleted root costs no mail, and its doorbell comes back", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "before");
  Deno.removeSync(repoRoot(world), { recursive: true });
  await ann.send("bob", "after");
  assert.ok(Deno.statSync(doorbell(repoRoot(world), bob.sessionId)).isFile);
  assert.deepEqual(await bob.poll(), ["before", "after"]);
});

scenario("files are 0600 and folders 0700, whatever the umask", async (world) => {
  const [ann, bob] = [new Peer(world), new Peer(world)];
  const unmasked = (command: string) => ["sh", "-c", `umask 0; exec c2c ${command}`];
  assert.equal((await bob.run(unmasked("init --no-setup -a bob"))).code, 0);
  await new Monitor(world.spawn(unmasked("monitor --json"), { env: bob.env })).event("monitor.ready");
  assert.equal((await ann.run(unmasked("send bob hi"))).code, 0);
  for (const path of [stateHome(world), ...pathsUnder(stateHome(world))]) {
    const info = unlessGone(() => Deno.statSync(path));
    if (info) assert.equal((info.mode! & 0o777).toString(8), info.isDirectory ? "700" : "600", path);
  }
});
