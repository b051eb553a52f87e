import assert from "node:assert/strict";
import { COMMAND_FILES } from "../../src/cli/table.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";

function commandsIn(help: string): string[] {
  return Array.from(help.matchAll(/^ {2}([a-z-]+) {2,}\S/gm), ([, name]) => name);
}

scenario("--help shows twenty commands in 45 lines, and so does a bare c2c outside a repository", async (world) => {
  const { stdout } = await world.c2c(["--help"]), lines = stdout.trimEnd().split("\n");
  const known = COMMAND_FILES.flatMap(({ words }) => words);
  assert.equal(commandsIn(stdout).filter((name) => known.includes(name)).length, 20);
  assert.ok(lines.length <= 45 && lines.every(({ length }) => length <= 80), stdout);
  assert.match(stdout, /`c2c help --all`/);
  assert.equal((await world.c2c([])).stdout, stdout);
});

scenario("a bare c2c in a repository shows who is there, what waits, and the next step", async (world) => {
  const cwd = await world.repo(), bare = async () => (await world.c2c([], { cwd })).stdout;
  assert.match(await bare(), /^No agent is running in app\.\n\nNothing waits for you\.\nNext: `c2c demo`/);
  Deno.mkdirSync(`${world.home}/.claude`);
  assert.match(await bare(), /Next: `c2c install`/);
  const ann = await Peer.register(world, "ann", { cwd });
  await Peer.register(world, "elsewhere");
  assert.match(await bare(), /^1 agent in app:\nALIAS .*\nann [^]*Next: `c2c send ann 'TEXT'`/);

  await ann.ok(["ask", "human", "Which port?"]);

  assert.match(await bare(), /Waiting for you: 1 ask and 1 unread message\.\nNext: `c2c asks`/);
  assertShape(await ann.json([]), { alias: "ann", unread: 0, peers: [{ alias: "ann" }] });
}, needs("git"));

scenario("help --all shows every command once, in sections, with examples", async (world) => {
  const { stdout } = await world.c2c(["help", "--all"]), listed = commandsIn(stdout);
  assert.deepEqual(listed.toSorted(), COMMAND_FILES.flatMap(({ words }) => words).toSorted());
  assert.match(stdout, /^Get started:\n {2}demo [^]*^Work together:\n {2}ask [^]*^Examples:\n {2}c2c install/m);
  assert.match((await world.c2c(["help", "rooms", "tail"])).stdout, /Usage: c2c rooms tail .*ROOM[^]*Examples:/);
});

scenario("a slip in a command, a subcommand or an option gets a suggestion", async (world) => {
  assertRefused(await world.c2c(["lsit"]), /Did you mean `c2c list`/, 124);
  assertRefused(await world.c2c(["rooms", "hsitory"]), /Did you mean `c2c rooms history`\? `c2c rooms --help`/, 124);
  assertRefused(await world.c2c(["send", "bob", "--urgnet", "hi"]), /did you mean --urgent\?/, 124);
  assertRefused(await world.c2c(["rooms", "xyzzy"]), /"rooms xyzzy"\. `c2c rooms --help`/, 124);
  assertRefused(await world.c2c(["completion"]), /needs a command/, 124);
});
