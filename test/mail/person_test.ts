import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { contents, Peer, peers } from "../support/peer.ts";
import type { World } from "../support/world.ts";

/** Runs c2c in a shell that belongs to no agent, and gives its JSON. */
async function asPerson(world: World, args: string[], cwd?: string) {
  const { code, stdout, stderr } = await world.c2c([...args, "--json"], { cwd });
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

scenario("any message leads to its whole thread, of which an agent sees only its own part", async (world) => {
  const [ann, bob, carl] = await peers(world, "ann", "bob", "carl");
  const ask = await ann.json(["ask", "bob", "Use cockroach?"]);
  await ann.send("bob", "Unrelated");
  const yes = await bob.json(["reply", ask.message_id, "Yes"]);
  const no = await ann.send("carl", "No, after all", "--reply-to", yes.message_id);
  const regret = await ann.json(["reply", yes.message_id, "Taken back"]);
  await ann.ok(["retract", regret.message_id]);

  for (const { message_id } of [ask, yes, no]) {
    const rows = await asPerson(world, ["thread", message_id.slice(0, 8)]);
    assert.deepEqual(contents(rows), ["Use cockroach?", "Yes", "No, after all", "Taken back"]);
  }
  assert.deepEqual((await asPerson(world, ["thread", ask.message_id]))[0], (await asPerson(world, ["log"]))[0]);
  assert.deepEqual(contents(await bob.json(["thread", yes.message_id])), ["Use cockroach?", "Yes"]);
  assert.deepEqual(contents(await carl.json(["thread", ask.message_id])), ["No, after all"]);
  assert.deepEqual(await carl.peek(), ["No, after all"]);
  assertRefused(await carl.c2c(["thread", (await ann.send("bob", "Private")).message_id]), /to or from you/);
  assertRefused(await carl.c2c(["thread", "ffffffff"]), /ffffffff/);
});

scenario("the person sees every ask, and closes or delegates any", async (world) => {
  const [ann, bob, carl] = await peers(world, "ann", "bob", "carl");
  const stranger = await Peer.register(world, "stranger", { cwd: await world.repo() });
  const ids = [];
  for (const text of ["Read", "Passed on", "Unread"]) {
    ids.push((await ann.json(["ask", "bob", text])).message_id);
    if (text === "Read") await bob.poll();
  }
  assert.deepEqual(contents(await asPerson(world, ["asks", "--all"])), ["Read", "Passed on", "Unread"]);
  assertShape((await carl.json(["asks", "--all"]))[0], { role: "other", from: "ann", holder: "bob" });
  assert.deepEqual([await carl.json(["asks"]), await stranger.json(["asks", "--all"])], [[], []]);
  assertRefused(await carl.c2c(["ack", ids[0], "Mine"]), /is with bob/);

  await asPerson(world, ["reply", ids[0], "A remark closes nothing"]);
  await asPerson(world, ["ack", ids[0], "Go ahead"]);
  await asPerson(world, ["delegate", ids[1], "carl"]);
  await asPerson(world, ["decline", ids[2], "Not today"]);

  assertShape(await asPerson(world, ["asks", "--all"]), [{ content: "Passed on", holder: "carl" }]);
  assertShape(await ann.poll(), ["A remark closes nothing", "Go ahead", /now with carl/, "Declined: Not today"]);
  assert.deepEqual(await bob.poll(), ['Your user has closed the ask "Read". Leave it.']);
  const notice = (await asPerson(world, ["thread", ids[0]])).find(({ from }) => from.alias === "c2c-system");
  assert.equal((await asPerson(world, ["thread", notice.message_id]))[0].content, "Read");
}, needs("git"));

scenario(
  "the machine's pause holds every repository, later ones too, and leaves their own as they are",
  async (world) => {
    const [one, two] = [await world.repo("one"), await world.repo("two")];
    const ann = await Peer.register(world, "ann", { cwd: one });
    const holdsOf = async (peer: Peer) => (await peer.json(["list"]))[0].holds;
    await asPerson(world, ["pause", "on"], one);
    assertShape(await asPerson(world, ["pause", "--all"], one), { paused: false, repository: true });

    await asPerson(world, ["pause", "on", "--all"]);

    const bob = await Peer.register(world, "bob", { cwd: two });
    assert.match((await ann.send("bob", "Later")).wake.reason, /`c2c pause off --all`/);
    assertShape(await asPerson(world, ["pause", "off"], two), { paused: true, machine: true });
    assert.equal((await bob.json(["statusline"])).paused, true);
    assert.notEqual((await ann.send("human", "Hello")).wake.code, "paused");
    await asPerson(world, ["pause", "off", "--all"]);
    assert.deepEqual([await holdsOf(ann), await holdsOf(bob)], [["paused"], undefined]);
  },
  needs("git"),
);

scenario(
  "the advice to end do-not-disturb works in the person's shell, and so does config for one agent",
  async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob");
    await bob.ok(["dnd", "on"]);
    const [, advice] = /`c2c (.*?)`/.exec((await ann.send("bob", "Hello")).wake.reason)!;
    assertRefused(await world.c2c(["dnd", "off"]), /--agent ALIAS/);
    assertRefused(await ann.c2c(advice.split(" ")), /Only your user/);
    assertRefused(await world.c2c(["dnd", "off", "--agent", "bbo"]), /Did you mean bob/);

    await asPerson(world, advice.split(" "));
    await asPerson(world, ["config", "set", "wakeBudget", "7", "--agent", "bob"]);

    assert.deepEqual(await bob.json(advice.split(" ")), { ok: true, dnd: false });
    assert.deepEqual(await asPerson(world, ["config", "get", "wakeBudget", "--agent", "bob"]), { wakeBudget: 7 });
    assert.deepEqual(await ann.json(["config", "get", "wakeBudget"]), { wakeBudget: 50 });
  },
);
