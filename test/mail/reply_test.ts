// Takes about 10 s on 0.9 cores.
import assert from "node:assert/strict";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { answerTo, envelopesIn, HARD_TEXT, shown } from "../support/envelopes.ts";
import { editStore } from "../support/layout.ts";
import { contents, Peer, peers } from "../support/peer.ts";

scenario("reply closes an ask, posts in a room, and writes to the sender of anything else", async (world) => {
  const [ann, bob, cy] = await peers(world, "ann", "bob", "cy");
  for (const peer of [ann, bob, cy]) await peer.ok(["rooms", "join", "dev"]);
  const mailOf = async (peer: Peer) =>
    (await peer.json(["poll-inbox"])).filter(({ from_alias }) => from_alias !== "c2c-system");

  const ask = await ann.json(["ask", "bob", "Which port?"]);
  await bob.ok(["reply", shown(ask), "--note", "Looking"]);
  assert.equal((await ann.json(["asks"])).length, 1);
  assert.equal((await bob.ok(["reply", shown(ask), "8080"])).stdout, "answered ann\n");
  assert.deepEqual(await ann.json(["asks"]), []);
  await bob.ok(["reply", shown(ask), "Or 8081"]);

  const post = await ann.json(["rooms", "send", "dev", "Lunch?"]);
  assertShape(await bob.json(["reply", shown(post), "Yes"]), { room: "dev", delivered_to: ["ann", "cy"] });
  const broadcast = await ann.json(["send-all", "News"]);
  await ann.ok(["rename", "anna"]);
  await bob.ok(["ack", shown(broadcast), "Noted"]);

  assertShape(await mailOf(ann), [
    ...["Looking", "8080", "Or 8081"].map((content) => ({ content, in_reply_to: ask.message_id })),
    { content: "Yes", to_alias: "ann#dev", in_reply_to: post.message_id },
    { content: "Noted", to_alias: "anna" },
  ]);
  assert.deepEqual(contents(await mailOf(cy)), ["Lunch?", "Yes", "News"]);
  assertShape(await ann.json(["reply", shown(ask), "Thanks"]), { to: "bob" });
  assertRefused(await cy.c2c(["reply", shown(ask), "Me too"]), /neither to nor from cy/);
  assertRefused(await ann.c2c(["reply", shown(broadcast), "More"]), /c2c send-all/);
  assertRefused(await bob.c2c(["reply", "0", "Hello"]), /No message has the id/);
});

scenario("a reply to a room post wakes its writer alone, in the room's own repository", async (world) => {
  const cwd = await world.repo();
  const [writer, other] = [await Hooked.start(world, { cwd }), await Hooked.start(world, { cwd })];
  const bob = await Peer.register(world, "bob", { cwd });
  for (const peer of [writer, other, bob]) await peer.ok(["rooms", "join", "dev"]);
  const post = await writer.json(["rooms", "send", "dev", "Who knows the parser?"]);
  await other.prompt();
  await other.fire("Stop");

  await bob.ok(["reply", shown(post), "I do"], { cwd: world.home });

  assert.deepEqual([await writer.bodiesAt("Stop"), await other.bodiesAt("Stop")], [["I do"], []]);
}, needs("git"));

scenario("a reply counts a hop only where its parent's writer waits for it", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const hopOf = async (receipt) => (await ann.json(["trace", receipt.message_id])).hop;
  const [chat, question] = [await ann.send("bob", "chat"), await ann.send("bob", "question")];
  await ann.ok(["wait", "--reply-to", shown(question)]);

  assert.equal(await hopOf(await bob.json(["reply", shown(chat), "one"])), 0);
  assert.equal(await hopOf(await bob.json(["reply", shown(question), "two"])), 1);
});

scenario("a batch has one guidance, a line for the person, and ids that stay unambiguous", async (world) => {
  const [ann, reader] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  const { stdout } = await ann.ok(["send", reader.alias, `first\n\x1b[2J${"x".repeat(300)}`]);
  const [second, third] = [await ann.send(reader.alias, "second"), await ann.send(reader.alias, "third")];
  const twin = shown(second) + third.message_id.slice(8);
  editStore(world, `UPDATE messages SET messageId = '${twin}' WHERE messageId = '${third.message_id}'`);

  const output = JSON.parse(
    (await reader.ok(["hook", "claude"], reader.payload("UserPromptSubmit", { prompt: "Go" }))).stdout,
  );

  const text = output.hookSpecificOutput.additionalContext, mail = envelopesIn(text);
  assert.equal(text.split("<system-reminder>").length, 2);
  assert.equal(stdout, `ok -> ${reader.alias} (from ann)\nid ${mail[0].attributes.id}\n`);
  assert.deepEqual(mail.slice(1).map(({ replyCommand }) => replyCommand), [
    `c2c reply ${second.message_id}`,
    `c2c reply ${twin}`,
  ]);
  assert.match(output.systemMessage, /^ann: first ␛\[2Jx{90}…\nann: second\nann: third$/);
  assertShape(await reader.json(["ack-inbox", mail[0].attributes.id, "1"]), { acknowledged: [String], missing: ["1"] });
});

scenario("a client that was set up before reply existed is taught a command that it runs unasked", async (world) => {
  const [ann, reader] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  Deno.mkdirSync(`${world.home}/.claude`);
  const taught = async (...allow: string[]) => {
    Deno.writeTextFileSync(`${world.home}/.claude/settings.json`, JSON.stringify({ permissions: { allow } }));
    await ann.send(reader.alias, "hello");
    const [mail] = envelopesIn(await reader.prompt());
    assert.equal((await reader.run(["sh", "-c", answerTo(mail, HARD_TEXT).shell])).code, 0);
    assert.deepEqual(await ann.poll(), [HARD_TEXT]);
    return mail.replyCommand.split(" ")[1];
  };

  assert.equal(await taught("Bash(c2c ack *)"), "ack");
  assert.equal(await taught("Bash(c2c ack *)", "Bash(c2c reply *)"), "reply");
});

scenario("mail names its writer's branch only where that is not the reader's", async (world) => {
  const repo = await world.repo(), second = await world.worktree(repo, "fix-login");
  Deno.mkdirSync(`${second}/src`);
  const reader = await Hooked.start(world, { cwd: repo });
  const ann = await Peer.register(world, "ann", { cwd: `${second}/src` }),
    bob = await Peer.register(world, "bob", { cwd: repo });
  await bob.send(reader.alias, "same");
  await ann.send(reader.alias, "other");
  await world.git(second, "switch", "-qc", 'a"<c2c>');
  await ann.send(reader.alias, "odd");
  await world.git(second, "switch", "-q", "--detach");
  await ann.send(reader.alias, "detached");

  assert.match((await reader.ok(["peek-inbox"])).stdout, /^\[bob\] same\n\[ann\] other \(on the branch fix-login\)\n/);
  assert.deepEqual(
    envelopesIn(await reader.prompt()).map(({ attributes }) => attributes.branch),
    [undefined, "fix-login", "a&quot;&lt;c2c&gt;", undefined],
  );
}, needs("git"));
