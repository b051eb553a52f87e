// Takes about 15 s on 0.7 cores.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { peers } from "../support/peer.ts";
import { C2C } from "../support/world.ts";

scenario("a dash for the text is standard input, in each command that takes text", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  const piped = (who, ...args) => who.json([...args, "-"], { stdin: `it's \`${args[0]}\`\n` });
  for (const member of [ann, bob]) await member.ok(["rooms", "join", "dev"]);
  await bob.poll();

  for (const args of [["send", "bob"], ["send-all"], ["rooms", "send", "dev"]]) await piped(ann, ...args);
  const ids = [];
  for (const _ of [1, 2, 3]) ids.push((await piped(ann, "ask", "bob")).message_id);
  assert.deepEqual(await bob.poll(), ["send", "send-all", "rooms", "ask", "ask", "ask"].map((w) => `it's \`${w}\``));

  await Promise.all([ann.poll(), cat.poll()]);
  await piped(bob, "ack", ids[0]);
  await piped(bob, "decline", ids[1]);
  assert.deepEqual(await ann.poll(), ["it's `ack`", "Declined: it's `decline`"]);
  await piped(bob, "delegate", ids[2], "cat");
  assert.match((await cat.poll()).join(), /it's `delegate`/);
  assertShape(await piped(ann, "task"), { task: "it's `task`" });
  for (const args of [["create", "bob", "1h"], ["self", "1h"], ["set", "beat", "--interval", "1h", "--message"]]) {
    assertShape(await piped(ann, "schedule", ...args), { text: "it's `schedule`" });
  }
});

scenario("a dash drops one final newline, and --stdin none", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  for (const stdin of ["bare", " two \n\n", "crlf\r\n"]) await ann.ok(["send", "bob", "-"], { stdin });
  await ann.ok(["send", "bob", "--stdin"], { stdin: "kept\n" });
  await ann.ok(["send", "--stdin", "bob", "-"], { stdin: "kept\n" });
  assert.deepEqual(await bob.poll(), ["bare", " two \n", "crlf", "kept\n", "kept\n"]);
});

scenario("piped text that a command line would drop is refused, and so is empty input", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const { message_id } = await bob.json(["ask", "ann", "Well?"]);
  await ann.ok(["task", "Reviewing"]);
  const dropping = [["send", "bob", "see", "-"], ["send", "bob", "--", "-"], ["task"]];
  for (const args of dropping) assertRefused(await ann.c2c(args, { stdin: "text\n" }), /would be lost/, 2);
  for (const args of [["send", "bob", "-"], ["ack", message_id, "-"], ["ack", message_id, "--stdin"], ["task", "-"]]) {
    assertRefused(await ann.c2c(args, { stdin: "\n" }), /empty/, 2);
  }
  assert.deepEqual(await bob.poll(), []);
  assertShape(await ann.json(["asks"]), [{ message_id }]);
  assertShape(await bob.json(["list", "--match", "ann"]), [{ task: "Reviewing" }]);
});

scenario("input that was not asked for is never waited for, nor taken from a loop", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const { message_id } = await bob.json(["ask", "ann", "Well?"]);
  for (const args of [["send", "--", "bob", "-"], ["send", "bob", "done", "-", "green"], ["ack", message_id]]) {
    const child = ann.spawn(args);
    const { code, stderr } = await child.output();
    await child.stdin.close();
    assert.equal(code, 0);
    assert.match(new TextDecoder().decode(stderr), /standard input was not read/);
  }
  await ann.run(["sh", "-c", 'while read -r word; do c2c send bob "$word"; done'], { stdin: "one\ntwo\n" });
  assert.deepEqual(await bob.poll(), ["-", "done - green", "Acknowledged, with nothing to add.", "one", "two"]);
});

scenario("with no text, a piped one is read, in each command that takes a message", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  const piped = (who, ...args) => who.json(args, { stdin: `é ${args[0]}\n` });
  for (const member of [ann, bob]) await member.ok(["rooms", "join", "dev"]);
  // A join is announced when the newcomer first asks for mail.
  for (const member of [ann, bob, ann]) await member.poll();
  const ids = [];
  for (const args of [["send", "bob"], ["ask", "bob"], ["ask", "bob"], ["ask", "bob"]]) {
    ids.push((await piped(ann, ...args)).message_id);
  }
  for (const args of [["send-all", "-x", "@cat"], ["rooms", "send", "dev"]]) await piped(ann, ...args);
  assert.deepEqual(await bob.poll(), ["send", "ask", "ask", "ask", "send-all", "rooms"].map((word) => `é ${word}`));

  const loop = await bob.run(["sh", "-c", 'while read -r id; do c2c ack "$id" || exit; done'], {
    stdin: `${ids[1]}\n${ids[2]}\n`,
  });
  assertRefused(loop, /list of asks: add <\/dev\/null/, 2);
  for (const [at, name] of ["reply", "ack", "decline"].entries()) await piped(bob, name, ids[at]);
  assert.deepEqual(await ann.poll(), ["é reply", "é ack", "Declined: é decline"]);
  await piped(bob, "delegate", ids[3], "@cat");
  assertShape(await cat.poll(), ["é ask", /é delegate$/]);
});

scenario("a pipe that stays silent ends in an error, and one that has begun is read to its end", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const slow = ann.spawn(["send", "bob"]), writer = slow.stdin.getWriter();
  // More than a pipe holds, so c2c has begun to read when this returns.
  const start = "x".repeat(200_000);
  await writer.write(new TextEncoder().encode(start));

  const silent = ann.spawn(["send", "bob"]), { code, stderr } = await silent.output();
  await silent.stdin.close();
  assertRefused({ code, stdout: "", stderr: new TextDecoder().decode(stderr) }, /give - in its place/, 2);

  await writer.write(new TextEncoder().encode(" and the end\n"));
  await writer.close();
  assert.equal((await slow.output()).code, 0);
  assert.deepEqual(await bob.poll(), [`${start} and the end`]);
});

scenario("at a terminal, a dash says how to end the text", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const pane = await new Tmux(world).open([C2C, "send", "bob", "-"], { env: ann.env });
  await pane.waitFor("Ctrl-D");
  await pane.type("typed");
  await pane.press("Enter", "C-d");
  await pane.waitForExit();
  assert.deepEqual(await bob.poll(), ["typed"]);
}, needs("tmux"));
