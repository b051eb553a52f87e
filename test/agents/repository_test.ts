// Takes about 5 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Harness } from "../attach/harness.ts";
import { needs } from "../rig/needs.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { doorbell, fingerprint, repoRoot, stamp } from "../support/layout.ts";
import { contents, Peer } from "../support/peer.ts";
import type { World } from "../support/world.ts";
import { rowsIn, start } from "./stage.ts";

const NEEDS = needs("git", "ps");
const [SSH, HTTPS] = ["git@example.org:team/app.git", "https://example.org/team/app"];

async function listedIn(world: World, cwd: string) {
  return aliases(JSON.parse((await world.c2c(["list", "--json"], { cwd })).stdout));
}

scenario("adding, changing and removing an origin splits nothing", async (world) => {
  const cwd = await world.repo();
  const [ann, bob] = [await start(world, "ann", cwd), await start(world, "bob", cwd)];
  await bob.kill();
  await ann.send("bob", "kept");

  await world.git(cwd, "remote", "add", "origin", SSH);
  await world.c2c(["pause", "on"], { cwd });
  assertShape(await ann.json(["list"]), [{ alias: "ann", holds: ["paused"] }]);
  assert.deepEqual(await (await start(world, "bob", cwd)).poll(), ["kept"]);

  for (const change of [["set-url", "origin", "https://example.org/me/fork"], ["remove", "origin"]]) {
    await world.git(cwd, "remote", ...change);
    assert.deepEqual(await listedIn(world, cwd), ["ann", "bob"]);
  }
}, NEEDS);

scenario("clones of one project share a broker however its URL is spelt, and other projects do not", async (world) => {
  const clones = [await world.repo("ssh", SSH), await world.repo("https", HTTPS), await world.repo("short", "ex:app")];
  await world.git(clones[2], "config", "url.https://example.org/team/.insteadOf", "ex:");
  const other = await world.repo("other", `${HTTPS}-docs`);
  for (const [at, cwd] of [...clones, other].entries()) await start(world, `a${at}`, cwd);

  assert.deepEqual([await listedIn(world, clones[0]), await listedIn(world, other)], [["a0", "a1", "a2"], ["a3"]]);
}, NEEDS);

scenario(
  "an origin with an alias from the ssh config is its host's project, and the config runs nothing",
  async (world) => {
    const folder = join(world.home, ".ssh"), ran = join(world.dir, "ran");
    Deno.mkdirSync(join(folder, "more hosts"), { recursive: true });
    const config = [
      `Match exec "touch ${ran}"`,
      "  HostName wrong.example.net",
      "Host *",
      `  Include missing "$(touch ${ran})" "~/.ssh/more hosts/*"`,
      "Host w* !work # other",
      "  HostName wrong.example.net",
      "Host home work",
      '\thostname = "example.org" # The forge',
      "Host *",
      "  Include config",
    ];
    Deno.writeTextFileSync(join(folder, "config"), config.join("\r\n"));
    Deno.writeTextFileSync(join(folder, "more hosts/forge"), "Host example\nHostName %h.org");
    const clones = [await world.repo("https", HTTPS)];
    for (const host of ["work", "example", "other"]) clones.push(await world.repo(host, `git@${host}:team/app.git`));
    for (const [at, cwd] of clones.entries()) await start(world, `a${at}`, cwd);

    assert.deepEqual([await listedIn(world, clones[0]), await listedIn(world, clones[3])], [["a0", "a1", "a2"], [
      "a3",
    ]]);
    assert.ok(!existsSync(ran));
  },
  NEEDS,
);

scenario("a plugin of upstream's is rung, and read from, in the root of its own spelling", async (world) => {
  const ann = await start(world, "ann", await world.repo("ssh", SSH));
  const root = repoRoot(world, fingerprint(HTTPS));
  const bob = await start(world, "bob", await world.repo("https", HTTPS), { C2C_MCP_BROKER_ROOT: root });
  const bell = doorbell(root, bob.sessionId), before = stamp(bell);

  await ann.send("bob", "one");
  assert.notEqual(stamp(bell), before);
  Deno.writeTextFileSync(bell, JSON.stringify([{ from_alias: "old", to_alias: "bob", content: "two" }]));

  assert.deepEqual(await bob.poll(), ["one", "two"]);
  assert.deepEqual(aliases(await bob.json(["list"])), ["ann", "bob"]);
}, NEEDS);

scenario("two brokers merge under running agents, with their rooms, and namesakes keep their mail", async (world) => {
  const [first, second] = [await world.repo("first", SSH), await world.repo("second")];
  const env = { C2C_MCP_CLIENT_TYPE: "pi" };
  const [older, ann] = [await start(world, "lead", first), await start(world, "ann", first)];
  const [younger, gone] = [await start(world, "lead", second, env), await start(world, "cat", first)];
  const [cat, bob] = [await start(world, "cat", second), new Harness(world, { cwd: second })];
  await bob.ask("start", { session_id: "bob-session", alias: "bob" });
  await older.ok(["rooms", "create", "dev"]);
  await younger.ok(["rooms", "create", "dev", "--visibility", "private"]);
  for (const lead of [older, younger]) await lead.ok(["rooms", "send", "dev", `from ${lead.cwd.split("/").at(-1)}`]);
  await cat.send("lead", "for the younger");
  await gone.kill();
  await ann.send("cat", "for the one that ended");

  await world.git(second, "remote", "add", "origin", HTTPS);

  assert.deepEqual(await listedIn(world, second), ["ann", "bob", "cat", "lead", "lead-2"]);
  assertShape(await younger.poll(), ["for the younger", /^You are now "lead-2"/]);
  assert.deepEqual([await older.poll(), await cat.poll()], [["lead-2 joined room dev"], []]);
  assertShape(await (await start(world, "cat-2", first)).poll(), ["for the one that ended", /You are now "cat-2"/]);
  assertShape(await ann.json(["rooms", "list"]), [{
    room_id: "dev",
    visibility: "private",
    members: ["lead", "lead-2"],
  }]);
  const posts = contents(await older.json(["rooms", "history", "dev"])).filter((text) => text.startsWith("from"));
  assert.deepEqual(posts, ["from first", "from second"]);
  await ann.send("bob", "still rung");
  assert.equal((await bob.wake()).display, "[ann] still rung");

  await younger.kill();
  await older.kill();
  assert.equal((await new Peer(world, { cwd: second, env }).json(["register"])).alias, "lead-2");
}, NEEDS);

scenario(
  "brokers from before clones were recorded merge at the next look, and a pause holds for both",
  async (world) => {
    const [first, second] = [await world.repo("first"), await world.repo("second", "https://example.org/elsewhere")];
    const [ann, bob] = [await start(world, "ann", first), await start(world, "bob", second)];
    await world.git(first, "remote", "add", "origin", SSH);
    await world.git(second, "remote", "set-url", "origin", HTTPS);
    rowsIn(world, "DELETE FROM clones");
    rowsIn(world, `UPDATE brokers SET root = './repos/${fingerprint(HTTPS)}/broker', paused = 1 WHERE id = 2`);

    assert.deepEqual(await listedIn(world, first), ["ann", "bob"]);
    for (const peer of [ann, bob]) assert.equal((await peer.json(["health"])).paused, true);
  },
  NEEDS,
);

scenario(
  "a folder that is reused, and a template that is cloned again, join no other project's broker",
  async (world) => {
    const template = "https://example.org/templates/starter";
    const [project, scratch] = [await world.repo("project", template), await world.repo("scratch", SSH)];
    await start(world, "ann", project);
    await start(world, "bob", scratch);
    await start(world, "cat", await world.repo("app", SSH));
    await world.git(project, "remote", "set-url", "origin", "https://example.org/me/project");
    Deno.removeSync(scratch, { recursive: true });
    await world.git(world.dir, "init", "-q", scratch);
    await world.git(scratch, "commit", "-q", "--allow-empty", "-m", "Another start");
    await world.git(scratch, "remote", "add", "origin", "https://example.org/me/project");

    assert.deepEqual(await listedIn(world, await world.repo("next", template)), []);
    assert.deepEqual(await listedIn(world, project), ["ann"]);
    assert.deepEqual(await listedIn(world, scratch), ["ann"]);
    assert.deepEqual(await listedIn(world, join(world.dir, "app")), ["bob", "cat"]);
  },
  NEEDS,
);

scenario("agents that start at once in clones of one project end up in one broker", async (world) => {
  const urls = [SSH, HTTPS, `${HTTPS}.git`, "ssh://example.org/team/app"], clones = [];
  for (const [at, url] of urls.entries()) clones.push(await world.repo(`clone${at}`, url));
  await Promise.all(clones.map((cwd, at) => start(world, `a${at}`, cwd)));
  assert.deepEqual(await listedIn(world, clones[0]), ["a0", "a1", "a2", "a3"]);
}, NEEDS);
