import assert from "node:assert/strict";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { peers } from "../support/peer.ts";

scenario("--version and version print a semantic version, a commit and a date", async (world) => {
  for (const form of ["--version", "version"]) {
    assertShape(await world.c2c([form]), { code: 0, stdout: /^\d+\.\d+\.\d+ \S+ \(built .+\)\n$/ });
  }
});

scenario("--help lists the commands, and a command's --help its flags", async (world) => {
  assertShape(await world.c2c(["--help"]), { code: 0, stdout: /poll-inbox/ });
  assertShape(await world.c2c(["send", "--help"]), { code: 0, stdout: /--ephemeral/ });
  assertShape(await world.c2c(["rooms", "--help"]), { code: 0, stdout: /approve-knock/ });
});

scenario("options may stand before, between or after positionals, with or without =", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["send", "--from", "ann", "bob", "one"]);
  await ann.ok(["send", "bob", "--from=ann", "two"]);
  await ann.ok(["send", "bob", "three", "-F", "ann"]);
  assert.deepEqual(await bob.poll(), ["one", "two", "three"]);
});

scenario("a body is the remaining positionals joined by one space, numbers kept as typed", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["send", "bob", "a  b", "007", "1e3", "a=b"]);
  assert.deepEqual(await bob.poll(), ["a  b 007 1e3 a=b"]);
});

scenario("everything after -- is data", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const { stdout } = await ann.ok(["send", "--", "bob", "-hi", "--json", "--help", "--version", "--"]);
  assert.match(stdout, /^ok -> bob \(from ann\)/);
  assert.deepEqual(await bob.poll(), ["-hi --json --help --version --"]);
});

scenario("-j means --json", async (world) => {
  const [ann] = await peers(world, "ann");
  assertShape(JSON.parse((await ann.ok(["whoami", "-j"])).stdout), { alias: "ann" });
});

scenario("a command line that cannot be parsed exits 124, names the word and touches no mail", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.send("bob", "waiting");
  const cases: [string[], RegExp][] = [
    [["frobnicate"], /frobnicate/],
    [["constructor"], /constructor/],
    [["rooms", "frobnicate"], /frobnicate/],
    [["poll-inbox", "--json", "--frobnicate"], /--frobnicate/],
    [["poll-inbox", "surplus"], /surplus/],
    [["send", "--frobnicate", "ann", "hi"], /--frobnicate/],
    [["whoami", "--session-id", "X"], /--session-id/],
    [["history", "--limit"], /--limit/],
    [["history", "--limit", "many"], /limit/],
  ];
  for (const [args, word] of cases) {
    const result = await bob.c2c(args);
    assertRefused(result, word, 124);
    assert.equal(result.stdout, "");
  }
  assert.deepEqual([await ann.poll(), await bob.poll()], [[], ["waiting"]]);
});

scenario("a bad combination exits 2 and sends nothing", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  assertRefused(await ann.c2c(["send", "bob"]), /body|message/i, 2);
  assertRefused(await ann.c2c(["send", "--fail", "--urgent", "bob", "hi"]), /--fail|--urgent|tag/, 2);
  assertRefused(await ann.c2c(["send", "--stdin", "bob", "hi"], { stdin: "too" }), /--stdin/, 2);
  assertRefused(await ann.c2c(["poll-inbox", "--timeout", "1s"]), /--wait/, 2);
  assert.deepEqual(await bob.poll(), []);
});

scenario("a refusal under --json still goes to stderr and exits 1", async (world) => {
  const [ann] = await peers(world, "ann");
  assertRefused(await ann.c2c(["send", "--json", "nobody", "hi"]), /^error: alias 'nobody' is not registered\./);
});
