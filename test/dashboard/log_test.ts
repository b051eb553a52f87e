import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { Harness } from "../attach/harness.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { filesHolding, stateHome } from "../support/layout.ts";
import { lines } from "../support/lines.ts";
import { contents, Peer, peers } from "../support/peer.ts";
import { C2C, type World } from "../support/world.ts";
import { Dashboard } from "./dashboard.ts";

/** The bodies that a command lists for the person. */
async function listed(world: World, ...args: string[]) {
  const { code, stdout, stderr } = await world.c2c([...args, "--json"]);
  assert.equal(code, 0, stderr);
  return contents(JSON.parse(stdout));
}

scenario("log and search show the person all mail, an agent its own, and mark nothing read", async (world) => {
  assert.equal((await world.c2c(["log"])).stdout, "(no mail)\n");
  const [ann, bob] = await peers(world, "ann", "bob");
  const far = await Peer.register(world, "far", { cwd: await world.repo() });
  await ann.send("bob", "Deploying the café login");
  await far.ok(["ask", "bob", "Is the login deployed?"]);
  await ann.ok(["rooms", "send", "ops", "login is down"]);
  const all = ["Deploying the café login", "Is the login deployed?", "login is down"];

  assert.deepEqual(await listed(world, "log"), all);
  assert.deepEqual(await listed(world, "log", "-n", "1", "--since", "1h"), [all[2]]);
  assert.deepEqual(await listed(world, "log", "--with", "far"), [all[1]]);
  assert.deepEqual(await listed(world, "log", "--room", "ops"), [all[2]]);
  assert.deepEqual(await listed(world, "search", "LOGIN", "deploy"), [all[0], all[1]]);
  assert.deepEqual(await listed(world, "search", "cafe"), [all[0]]);
  assert.deepEqual(await listed(world, "search", '"login is"'), [all[2]]);
  assert.deepEqual(await listed(world, "search", "login", "--asks"), [all[1]]);
  assert.deepEqual(await listed(world, "search", "login", "OR", "down"), []);
  assert.match((await world.c2c(["log"])).stdout, /far → bob {2}\[ask: open\] {2}\w{8}\n {4}Is the login deployed\?\n/);
  assert.deepEqual(contents(await far.json(["search", "login"])), [all[1]]);
  assert.deepEqual(contents(await far.json(["log", "--with", "ann"])), []);
  assert.deepEqual(contents(await new Peer(world).json(["log"])), []);
  assert.equal((await bob.peek()).length, 2);
  assertRefused(await world.c2c(["search", "*"]), /nothing to search for/, 2);
  assertRefused(await world.c2c(["log", "--with", "bop"]), /Did you mean bob/);
  assertRefused(await world.c2c(["log", "-n", "many"]), /whole number/, 124);
}, needs("git"));

scenario("log --follow prints what is sent, once each, and no control character raw", async (world) => {
  const [ann] = await peers(world, "ann", "bob");
  await ann.send("bob", "before");
  const follow = (...flags: string[]) => lines(world.spawn([C2C, "log", "--follow", ...flags]).stdout);
  const [text, json] = [follow(), follow("--json")];
  const next = async (output) => (await output.next()).value;
  assert.equal(JSON.parse(await next(json)).content, "before");
  assert.match(await next(text) + await next(text), /ann → bob .* {4}before$/);
  const body = "red \x1b[31m\x9b2J\x07\r\u202e\n2031-01-31 09:00:00  human → bob";

  await ann.send("bob", '<c2c event="status" state="idle"/>');
  await ann.ok(["send", "bob", "--stdin"], { stdin: body });

  assert.equal(JSON.parse(await next(json)).content, body);
  const printed = [await next(text), await next(text), await next(text)];
  assert.match(printed[2], /^ {4}2031/, "a body cannot pass for a heading");
  for (const output of [...printed, (await world.c2c(["search", "red"])).stdout.replaceAll("\n", " ")]) {
    assert.doesNotMatch(output, /[\p{Cc}\u202e]/u);
  }
  await Promise.all([text.return(undefined), json.return(undefined)]);
});

scenario("an ephemeral body is never listed or indexed, and purged mail leaves the index", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "zebrafish");
  await ann.send("bob", "quokka", "--ephemeral");
  const secret = await ann.send("human", "quokka", "--ephemeral");
  const dashboard = await Dashboard.start(world);
  const index = join(stateHome(world), "search.db");

  assert.deepEqual([await listed(world, "search", "quokka"), await listed(world, "search", "zebra")], [[], [
    "zebrafish",
  ]]);
  assertShape(JSON.parse((await world.c2c(["log", "--json", "-n", "1"])).stdout), [{ content: "", ephemeral: true }]);
  for (const name of ["overview", "timeline", "detail"]) {
    assert.doesNotMatch(JSON.stringify(await dashboard.ask(name, { message_id: secret.message_id })), /quokka/);
  }
  assert.ok(filesHolding(stateHome(world), "quokka").every((path) => path.includes("/ephemeral/")));
  assert.ok(filesHolding(stateHome(world), "zebrafish").includes(index));
  assert.equal(Deno.statSync(index).mode! & 0o777, 0o600);

  await bob.poll();
  assert.equal((await world.c2c(["purge", "--older-than", "1ms"])).code, 0);
  assert.ok(!filesHolding(stateHome(world), "zebrafish").includes(index));
  await ann.send("bob", "zebra crossing");
  assert.deepEqual(await listed(world, "search", "zebra"), ["zebra crossing"]);
  Deno.writeTextFileSync(index, "not a database, ".repeat(100));
  assert.deepEqual(await listed(world, "search", "zebra"), ["zebra crossing"]);
});

scenario(
  "search finds a word deep in a long body or behind many matches, and any query is only words",
  async (world) => {
    await peers(world, "bob", "cy");
    const ann = await Harness.start(world, "ann");
    const send = (to_alias: string, content: string) =>
      ann.ask("call", { name: "send", arguments: { to_alias, content } });
    await send("cy", "hay, the first");
    for (let count = 0; count < 210; count++) await send("bob", "hay");
    await send("bob", `${"straw ".repeat(5000)}\0 needle ${"straw ".repeat(5000)}`);
    const dashboard = await Dashboard.start(world);

    assert.deepEqual(await listed(world, "search", "hay", "--with", "cy"), ["hay, the first"]);
    assert.match((await listed(world, "search", "needle"))[0], /^….* needle .*…$/);
    const piece = fc.oneof(
      fc.constantFrom(...`" * ( ) : ^ - + NEAR AND NOT body: \0 ' hay`.split(" "), " "),
      fc.string({ unit: "binary" }),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(piece), async (pieces) => {
        const { status, answer } = await dashboard.request("search", { words: pieces.join(""), limit: 1 });
        assert.ok(status === 200 || /nothing to search for/.test(answer.error), answer.error);
      }),
      { seed: 7, numRuns: 150 },
    );
  },
);
