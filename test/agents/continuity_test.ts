// Takes about 15 s on 1 cores.
import assert from "node:assert/strict";
import { Hooked } from "../claude/hooked.ts";
import { Dashboard } from "../dashboard/dashboard.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { contents, Peer, peers } from "../support/peer.ts";
import { killAll, processesOf } from "../support/processes.ts";
import { until } from "../support/world.ts";
import { end, rowsIn, start } from "./stage.ts";

const NEEDS = needs("git", "ps");

scenario("a reply goes to the writer of its parent, past a namesake, a rename and a sweep", async (world) => {
  const [app, lib] = [await world.repo("app"), await world.repo("lib")];
  const [far, near, bob] = [
    await start(world, "lead", app),
    await start(world, "lead", lib),
    await start(world, "bob", lib),
  ];
  const { message_id } = await far.send("bob", "a question");

  await bob.send("lead", "one", "--reply-to", message_id);
  await far.ok(["rename", "chief"]);
  await bob.send("lead", "two", "--reply-to", message_id.slice(0, 8));
  assert.deepEqual([await far.poll(), await near.poll()], [["one", "two"], []]);

  await far.kill();
  await far.ok(["sweep"]);
  assert.equal((await bob.send("chief", "three", "--reply-to", message_id)).delivery.state, "queued_offline");
  assert.deepEqual(await (await start(world, "chief", app)).poll(), ["three"]);
}, NEEDS);

scenario("a follow-up goes to the recipient of its parent, and a third name is looked up as usual", async (world) => {
  const [ann, bob, cat] = await peers(world, "ann", "bob", "cat");
  const { message_id } = await ann.send("bob", "first");
  await bob.ok(["rename", "rob"]);
  const newcomer = await start(world, "bob");

  await ann.send("bob", "second", "--reply-to", message_id);
  await ann.send("cat", "for your information", "--reply-to", message_id);

  assert.deepEqual([await bob.poll(), await newcomer.poll()], [["first", "second"], []]);
  assert.deepEqual(await cat.poll(), ["for your information"]);
  assertRefused(await ann.c2c(["send", "bob", "x", "--reply-to", "no-such-id"]), /No message has the id/);
});

scenario("the page answers a swept writer and not its namesake, and draws an agent by its new name", async (world) => {
  const [app, lib] = [await world.repo("app"), await world.repo("lib")];
  const [writer, namesake] = [await start(world, "lead", app), await start(world, "lead", lib)];
  const { message_id } = await writer.send("human", "Which licence?");
  await namesake.send("human", "hello");
  await writer.kill();
  await writer.ok(["sweep"]);
  const page = await Dashboard.start(world);

  await page.ask("reply", { message_id, content: "MIT", note: false });
  await namesake.ok(["rename", "chief"]);

  assert.deepEqual([await namesake.poll(), await (await start(world, "lead", app)).poll()], [[], ["MIT"]]);
  const senders = (await page.ask("flows", { seconds: 3600 })).map(({ from }) => from.alias);
  assert.deepEqual(senders.sort(), ["chief", "human", "lead"]);
}, NEEDS);

scenario(
  "an agent that restarts under its alias has its history, its asks, its sent mail and its keys",
  async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob");
    const { message_id: ask } = await ann.json(["ask", "bob", "Is it ready?"]);
    await bob.poll();
    const sent = await bob.send("ann", "looking", "--key", "k");
    await bob.kill();
    const again = await start(world, "bob");

    assert.equal((await again.json(["read", ask])).content, "Is it ready?");
    assert.equal((await again.json(["read", sent.message_id])).content, "looking");
    assert.deepEqual(contents(await again.json(["history"])), ["Is it ready?"]);
    assert.deepEqual(contents(await again.json(["log"])), ["Is it ready?", "looking"]);
    assertShape(await again.send("ann", "looking", "--key", "k"), { message_id: sent.message_id, duplicate: true });
    await ann.ok(["send", "--session", bob.sessionId, "by the old id"]);
    assert.deepEqual(await again.poll(), ["by the old id"]);
    await again.ok(["ack", ask, "Yes"]);
    assertShape(await ann.json(["trace", ask]), { copies: [{ state: "answered" }] });
  },
  NEEDS,
);

scenario("an ask that is retried under its key is one ask, though its holder has been renamed", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["ask", "bob", "Another one", "--key", "k 2"]);
  const { message_id } = await ann.json(["ask", "bob", "Is it ready?", "--key", "k"]);
  await bob.ok(["rename", "rob"]);

  assertShape(await ann.json(["ask", "rob", "Is it ready?", "--key", "k"]), { message_id, duplicate: true });
  assert.deepEqual(await bob.poll(), ["Another one", "Is it ready?"]);
});

scenario("mail to an earlier session's id follows the agent, though another process has its pid", async (world) => {
  const [ann, first] = await peers(world, "ann", "bob");
  await first.kill();
  const second = await start(world, "bob");
  rowsIn(
    world,
    `UPDATE peers SET pidStart = pidStart - 100, pid = (SELECT pid FROM peers WHERE sessionId = '${ann.sessionId}')
     WHERE sessionId = '${first.sessionId}'`,
  );

  await ann.ok(["send", "--session", first.sessionId, "by the old id"]);

  assert.deepEqual(await second.poll(), ["by the old id"]);
}, NEEDS);

scenario("a receipt says that a long silent agent is offline, though another process has its pid", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  rowsIn(
    world,
    `UPDATE peers SET pidStart = pidStart - 3600, lastActiveAt = lastActiveAt - 3600
     WHERE sessionId = '${bob.sessionId}'`,
  );

  assertShape(await ann.send("bob", "hello"), { delivery: { state: "queued_offline" } });
}, NEEDS);

scenario("a resumed session goes back to its agent, unless another session is running as that", async (world) => {
  const [ann, first] = await peers(world, "ann", "bob");
  await first.kill();
  const second = await start(world, "bob");
  await second.ok(["rename", "rob"]);
  await second.kill();
  await ann.send("rob", "for the agent");

  const resumed = new Peer(world, { sessionId: first.sessionId });
  assert.equal((await resumed.json(["register"])).alias, "rob");
  const rival = new Peer(world, { sessionId: second.sessionId });
  assert.match((await rival.json(["register"])).alias, /^agent-/);
  assert.deepEqual([await rival.poll(), await resumed.poll()], [[], ["for the agent"]]);
}, NEEDS);

scenario("a wait is for an agent, through its rename and its restart, and not for a namesake", async (world) => {
  const [app, lib] = [await world.repo("app"), await world.repo("lib")];
  const [ann, bob] = [await start(world, "ann", app), await start(world, "bob", app)];
  const namesake = await start(world, "bob", lib, { C2C_MCP_CLIENT_TYPE: "codex" });
  await ann.ok(["wait", "--from", "bob"]);
  await ann.ok(["wait", "--from", "codex"]);

  await namesake.send("ann", "from another repository");
  assert.deepEqual(await ann.json(["poll-inbox", "--from", "bob"]), []);
  await ann.poll();
  assert.equal((await ann.json(["wait", "list"])).length, 2);

  await bob.ok(["rename", "rob"]);
  await bob.kill();
  await (await start(world, "rob", app)).send("ann", "from the agent");
  assert.deepEqual(contents(await ann.json(["wait-inbox", "--from", "bob"])), ["from the agent"]);
  assertShape(await ann.json(["wait", "list"]), [{ from: "codex" }]);
}, NEEDS);

scenario("mail to an alias that was given up is refused with the new one", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await bob.ok(["rename", "rob"]);
  assertRefused(await ann.c2c(["send", "bob", "x"]), /alias 'bob' is not registered. That agent is now rob\./);
});

scenario("a generated alias is never drawn again, whether its agent was swept or renamed", async (world) => {
  const env = { C2C_MCP_CLIENT_TYPE: "codex" }, taken = new Set<string>();
  const draw = async () => {
    const session = new Peer(world, { env }), { alias } = await session.json(["register"]);
    assert.ok(!taken.has(alias), `${alias} was drawn twice`);
    taken.add(alias);
    return { session, alias };
  };
  // With 130 words, forty draws that forgot the earlier ones would all differ less than once in 500 runs.
  for (let round = 0; round < 40; round++) {
    const { session, alias } = await draw();
    await session.ok(round % 2 ? ["deregister", alias] : ["rename", `name${round}`]);
  }
});

scenario("the senders of mail that an agent ends without reading are told, once", async (world) => {
  const [ann, bob, cat, dan] = await peers(world, "ann", "bob", "cat", "dan");
  await ann.send("bob", "read in time");
  await bob.poll();
  const [{ message_id: one }, { message_id: two }] = [await ann.send("bob", "one"), await ann.send("bob", "two")];
  await cat.send("bob", "only a note", "--note");
  await bob.kill();

  assert.equal((await dan.send("bob", "after its end")).delivery.state, "queued_offline");
  await end(world);

  assertShape(await ann.poll(), [
    new RegExp(`^bob has ended without reading 2 of your messages, lately ${one} ${two}`),
  ]);
  const [notice] = await cat.json(["peek-inbox"]);
  assert.equal(rowsIn(world, `SELECT deferred FROM messages WHERE messageId = '${notice.message_id}'`)[0].deferred, 1);
  assert.deepEqual(await dan.poll(), []);
  const again = await start(world, "bob");
  assert.equal((await again.peek()).length, 4);
  await end(world, again);
  assert.deepEqual(await ann.poll(), []);
}, NEEDS);

scenario("a session's own goodbye tells the senders of its unread mail too", async (world) => {
  const [ann, claude] = [await Peer.register(world, "ann"), await Hooked.start(world)];
  const { message_id } = await ann.send(claude.alias, "too late");
  await claude.fire("SessionEnd", { reason: "prompt_input_exit" });
  assertShape(await ann.json(["poll-inbox"]), [{ in_reply_to: message_id, content: /has ended without reading/ }]);
});

scenario("a notice reaches an inbox that is full", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["ask", "bob", "Still there?"]);
  await bob.send("ann", "filler");
  rowsIn(
    world,
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
     INSERT INTO copies (messageRow, peerId, brokerId, toAlias, reach, addressed)
     SELECT messageRow, peerId, brokerId, toAlias, reach, addressed FROM copies, n WHERE toAlias = 'ann'`,
  );
  assertRefused(await bob.c2c(["send", "ann", "x"]), /limit of 10000 unread/);
  rowsIn(world, "UPDATE asks SET expiresAt = 1");

  assertShape(contents(await ann.json(["poll-inbox", "--from", "c2c-system"])), [/Still there\?" has expired/]);
});

scenario("the page shows an approval on the agent that waits for it, and not on its namesake", async (world) => {
  const [app, lib] = [await world.repo("app"), await world.repo("lib")];
  const [waiting] = [await start(world, "lead", app), await start(world, "lead", lib)];
  const page = await Dashboard.start(world);
  const stdin = JSON.stringify({ session_id: waiting.sessionId, tool_name: "Shell" });
  const request = waiting.c2c(["approval-request"], { stdin });

  const agents = await until("the approval", async () => {
    const { agents } = await page.ask("overview");
    return agents.some(({ approval }) => approval) && agents;
  });

  assertShape(agents, [{ status: "approval", approval: "Shell {}" }, { status: /^(?!approval)/, approval: undefined }]);
  killAll(processesOf(world).filter(({ command }) => command.includes("approval-request")));
  await request;
}, NEEDS);
