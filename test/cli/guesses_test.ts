// The command lines that a model tries before it has read any help.
// Takes about 15 s on 1 cores.
import assert from "node:assert/strict";
import { Harness } from "../attach/harness.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { shown } from "../support/envelopes.ts";
import { contents, type Json, Peer, peers } from "../support/peer.ts";
import { pairedMachines, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";

/** Each line, with who gets what from it. `$ID` is a message from bob. */
const SENDING: [line: string, to: string, content: string, intent?: string][] = [
  ["send @bob one", "bob", "one"],
  ["send bob,@cat,BOB two", "bob,cat", "two"],
  ["send '#dev' three", "bob", "three"],
  ["send --to bob four", "bob", "four"],
  ["send --to bob --to=cat --text five", "bob,cat", "five"],
  ["send bob -m '- six' -m seven", "bob", "- six\n\nseven"],
  ["send --body='eight\nlines' bob", "bob", "eight\nlines"],
  ["send bob '- nine\n- ten' --note", "bob", "- nine\n- ten"],
  ["send bob '--force is unsafe' -1 '-> no'", "bob", "--force is unsafe -1 -> no"],
  ["send bob -- -m --to cat", "bob", "-m --to cat"],
  ["send -- -m dashed", "-m", "dashed"],
  ["ask @bob --message 'Ready?'", "bob", "Ready?", "ask"],
  ["ask --to cat '- Done?'", "cat", "- Done?", "ask"],
  ["answer $ID yes", "bob", "yes"],
  ["reply --id $ID -m 'yes, again'", "bob", "yes, again"],
  ["ack $ID -m '- noted'", "bob", "- noted"],
  ["broadcast -m all --exclude=-m", "bob,cat", "all"],
  ["rooms send '#dev' '- listed'", "bob", "- listed"],
  ["rooms send --room dev --content posted", "bob", "posted"],
];

/** Each line, with what its error must say. */
const REFUSED: [line: string, advice: string][] = [
  ["msg bob hi", "`c2c send TO TEXT`"],
  ["dm bob hi", "`c2c send TO TEXT`"],
  ["tell bob hi", "`c2c send TO TEXT`"],
  ["check", "`c2c poll-inbox`"],
  ["unread", "`c2c poll-inbox`"],
  ["read", "`c2c poll-inbox`"],
  ["inbox bob", "`--from ALIAS`"],
  ["cancel $ID", "`c2c retract ID`"],
  ["unsend $ID", "`c2c retract ID`"],
  ["reject $ID", "`c2c decline ID TEXT`"],
  ["unregister", "`c2c deregister ALIAS`"],
  ["prune", "`c2c rooms prune`"],
  ["reply bob hi", "`c2c send TO TEXT`"],
  ["reply --to bob hi", "`c2c send TO TEXT`"],
  ["send bob --file notes", "`--stdin < FILE`"],
  ["ask bob -f notes", "`--stdin < FILE`"],
  ["reply $ID --body-file=notes", "`--stdin < FILE`"],
  ["send --room dev hi", "`c2c rooms send ROOM TEXT`"],
  ["send dev hi", "`c2c rooms send dev TEXT`"],
  ["send '#dve' hi", "`c2c rooms list`"],
  ["ask '#dev' hi", "`c2c rooms send ROOM TEXT`"],
  ["rooms post dev hi", "`c2c rooms send ROOM TEXT`"],
  ["send #dev hi", "unquoted #"],
  ["rooms send #dev hi", "unquoted #"],
  ["send bob #12 is fixed", "unquoted #"],
  ["send --all hi", "`c2c send-all TEXT`"],
  ["send @all hi", "`c2c send-all TEXT`"],
  ["send user hi", "The person is human"],
  ["send bob --ask hi", "`c2c ask TO TEXT`"],
  ["send bob hi --wait", "`c2c ask TO TEXT --wait`"],
  ["send bob hi --ttl 5m", "`--expires DURATION`"],
  ["send bob hi --now", "--now; text that starts with a dash goes after --"],
  ["send bob hi --mail", "--mail; text that starts with a dash goes after --"],
  ["send bob hi -m there", "Give the text once"],
  ["send -m hi", "TO is missing"],
  ["send bob,kat hi", "Did you mean cat"],
  ["send bob,ann hi", "Cannot send to yourself"],
  ["send bob, cat hi", "commas and no spaces"],
  ["send @bob @cat hi", "`c2c send A,B 'TEXT'`"],
  ["send bob,cat --ephemeral hi", "send one to each"],
  ["send '#dev' --ephemeral hi", "A room keeps its posts"],
  ["status busy", "`c2c task TEXT`"],
  ["list --verbose", "`--json`"],
  ["--json list", "`c2c list --json"],
  ["wait 30s", "--timeout DURATION"],
  ["history bbo", "Did you mean bob"],
  ["history '#dev'", "`c2c rooms history ROOM`"],
];

async function messagesIn(world: World): Promise<Json[]> {
  const { stdout } = await world.c2c(["export"]);
  return stdout.trim().split("\n").map((line) => JSON.parse(line)).filter(({ record }) => record === "message");
}

scenario(
  "a first guess does the one thing that it can mean, or stores nothing and names the command",
  async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob", "cat");
    await new Peer(world).ok(["register", "--alias=-m"]);
    for (const member of [ann, bob]) await member.ok(["rooms", "join", "#dev"]);
    const env = { ID: shown(await bob.send("ann", "Hello")) };
    const typed = (line: string) => ann.run(["sh", "-c", `c2c ${line}`], { env });
    const before = (await messagesIn(world)).length;

    for (const [line, advice] of REFUSED) {
      const { code, stdout, stderr } = await typed(line);
      assert.ok([1, 2, 124].includes(code) && stdout === "" && stderr.includes(advice), `${line}: ${stdout}${stderr}`);
      assert.doesNotMatch(stderr, /--fail/, line);
    }
    for (const line of ["ls", "who"]) assert.match((await typed(line)).stdout, /^ALIAS[^]*^bob /m);
    assert.match((await typed("inbox")).stdout, /\[bob\] Hello/);
    assert.match((await typed("status")).stdout, /bob/);
    for (const [line] of SENDING) assertShape({ line, ...await typed(line) }, { line, code: 0 });
    assert.deepEqual(
      (await messagesIn(world)).slice(before).map(({ copies, content, intent }) => [
        copies.map(({ to }) => to).sort().join(),
        content,
        intent,
      ]),
      SENDING.map(([, to, content, intent]) => [to, content, intent]),
    );
    assertShape(await ann.json(["wait", "@cat"]), { status: "armed", from: "cat" });

    const listed = (await ann.ok(["--help"])).stdout + (await ann.ok(["send", "--help"])).stdout;
    assert.doesNotMatch(listed, /^ +(ls|who|answer|broadcast|--to|--message)\b/m);
  },
);

scenario("a message to several has one id, which a retry, a reply and a retraction all go by", async (world) => {
  const [ann, bob, cat, dan] = await peers(world, "ann", "bob", "cat", "dan");
  await cat.kill();
  const sent = await ann.send("bob,cat", "Rebase", "--key", "k"), id = shown(sent);
  assertShape(sent, {
    to_alias: "bob,cat",
    delivery: { state: "queued_offline" },
    recipients: [{ to: "bob", delivery: { state: "delivered" } }, { to: "cat", delivery: { state: "queued_offline" } }],
  });
  assertShape(await ann.c2c(["send", "cat,bob", "Rebase", "--key", "k", "--fail-if-queued"]), {
    code: 3,
    stdout: `queued_offline -> cat (from ann)\nok -> bob (from ann)\nid ${id}\n`,
  });
  for (const to of ["bob", "bob,dan"]) assertRefused(await ann.c2c(["send", to, "Rebase", "--key", "k"]), /new key/);

  assertShape(await bob.json(["reply", id, "Done"]), { to: "ann", recipients: undefined });
  assertShape(await ann.json(["reply", id, "Onto main"]), { to: "bob,cat" });
  assertShape(await ann.json(["retract", id]), {
    copies: [{ to: "bob", outcome: "told" }, { to: "cat", outcome: "unseen" }],
  });

  const ask = shown(await dan.json(["ask", "ann", "Well?"]));
  assertRefused(await ann.c2c(["send", "bob,dan", "--reply-to", ask, "Yes"]), /`c2c reply ID TEXT`/, 2);
});

scenario("a message to several reaches each of them on another machine", async (world) => {
  const { laptop, server } = await pairedMachines(world, await Relay.start(world));
  const [ann, dan] = await peers(laptop.world, "ann", "dan"), remote = await peers(server.world, "bob", "cat");
  const { message_id } = await ann.send("@bob@server,dan,cat@server", "Rebase");
  for (const reader of [dan, ...remote]) {
    const rows = await until("the mail", async () => {
      const rows = await reader.json(["poll-inbox"]);
      return rows.length > 0 && rows;
    });
    assertShape(rows, [{ message_id, content: "Rebase" }]);
  }
});

scenario("the send tool takes the same addresses", async (world) => {
  const [bob, cat] = await peers(world, "bob", "cat"), ann = await Harness.start(world, "ann");
  await ann.ask("call", { name: "join_room", arguments: { room_id: "dev" } });
  await bob.ok(["rooms", "join", "dev"]);
  for (const to_alias of ["@bob", "bob,cat", "#dev"]) {
    assertShape(await ann.ask("tool", { name: "send", arguments: { to_alias, content: to_alias } }), {
      is_error: false,
    });
  }
  assert.deepEqual((await bob.poll()).slice(-3), ["@bob", "bob,cat", "#dev"]);
  assert.deepEqual(await cat.poll(), ["bob,cat"]);
});

scenario("history with a name shows the caller's own exchange with that agent", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  await bob.send("ann", "from bob");
  await cat.send("ann", "from cat");
  await cat.send("bob", "between others");
  await Promise.all([ann.poll(), bob.poll()]);
  await ann.send("bob,cat", "to both");
  await ann.send("bob", "secret", "--ephemeral");
  await bob.ok(["rename", "rob"]);
  for (const name of ["@rob", "bob"]) {
    assert.deepEqual(contents(await ann.json(["history", name])), ["to both", "from bob"]);
  }
  assert.match((await ann.ok(["history", "cat", "-l", "1"])).stdout, /^\[20.*\] ann -> cat\nto both\n\n$/);
});

scenario("bare task shows the task, and only an empty text or --clear clears it", async (world) => {
  const [ann] = await peers(world, "ann");
  for (const clearing of ["", "--clear"]) {
    await ann.ok(["task", "Reviewing"]);
    assert.equal((await ann.ok(["task"])).stdout, "Reviewing\n");
    assertShape(await ann.json(["task"]), { task: "Reviewing" });
    await ann.ok(["task", clearing]);
    assert.equal((await ann.ok(["task"])).stdout, "(no task)\n");
  }
});
