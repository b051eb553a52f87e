// Takes about 10 s on 0.8 cores.
import assert from "node:assert/strict";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { Peer, peers } from "../support/peer.ts";

const armed = async (peer: Peer) => (await peer.json(["wait", "list"])).map((row) => row.resume_id);

scenario(
  "a wait makes one matching message wake, outlasts the session, and ends only when that is settled",
  async (world) => {
    const [ann, bob] = await peers(world, "ann", "bob");
    const waiter = await Hooked.start(world);
    await waiter.ok(["config", "set", "wakeOnDirect", "false"]);
    const { resume_id } = await waiter.json(["wait", "--from", "ann"]);
    assert.equal((await waiter.json(["wait", "--from", "ANN"])).resume_id, resume_id);
    await waiter.fire("SessionEnd", { reason: "other" });
    assert.match(
      await waiter.fire("SessionStart", { source: "resume" }),
      new RegExp(`a message from ann \\(${resume_id}\\)`),
    );
    assertShape((await ann.json(["list"]))[2].waits, [{ resume_id, from: "ann" }]);

    assert.match((await bob.send(waiter.alias, "not it")).wake.reason, /wakeOnDirect is off/);
    assert.match((await ann.send(waiter.alias, "a note", "--note")).wake.reason, /as a note/);
    await ann.send(waiter.alias, "the match");

    assert.deepEqual(bodiesIn(await waiter.prompt(await waiter.woken())), ["not it", "a note", "the match"]);
    assert.deepEqual(await armed(waiter), [resume_id]);
    await waiter.fire("Stop");
    assert.deepEqual(await armed(waiter), []);
    assert.match((await ann.send(waiter.alias, "another")).wake.reason, /wakeOnDirect is off/);
  },
);

scenario("a match that is already here comes at once, and alone", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const { message_id } = await ann.send("bob", "question");
  await bob.send("ann", "unrelated");
  const answer = await bob.send("ann", "answer", "--reply-to", message_id);

  assertShape(await ann.json(["wait", "--reply-to", message_id]), {
    status: "matched",
    message: { content: "answer" },
  });

  assert.deepEqual([await ann.poll(), await armed(ann)], [["unrelated"], []]);
  await ann.send("bob", "follow-up", "--reply-to", answer.message_id);
  await bob.ok(["ack-inbox", message_id]);
  assertShape(await bob.json(["wait", "--conversation", answer.message_id]), {
    message: { content: "follow-up", conversation_id: message_id },
  });
});

scenario("a block that times out stays armed, and can be resumed or cancelled by its id", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const { code, stdout } = await ann.c2c(["wait", "--from", "bob", "--timeout", "0.1", "--json"]);
  const { resume_id, ...rest } = JSON.parse(stdout);
  assertShape({ code, ...rest }, { code: 1, status: "armed", timed_out: true });

  const resumed = ann.json(["wait", "--resume", resume_id, "--block"]);
  await bob.send("ann", "at last");
  assertShape(await resumed, { status: "matched", message: { content: "at last" } });

  const second = await ann.json(["wait"]);
  await bob.send("ann", "kept");
  await ann.ok(["wait", "cancel", second.resume_id]);
  assert.deepEqual([await armed(ann), await ann.peek()], [[], ["kept"]]);
  assertRefused(await ann.c2c(["wait", "cancel", resume_id]), /no armed wait/);
  assertRefused(await ann.c2c(["wait", "--from", "bbo"]), /Did you mean bob/);
});

scenario("a wait for a receipt ends when every recipient, in any broker, has taken the message", async (world) => {
  const [ann, bob, carol] = await peers(world, "ann", "bob", "carol");
  const { message_id } = await ann.json(["send-all", "news"]);
  await bob.poll();
  await carol.peek();
  const { code, stdout } = await ann.c2c(["wait", "--receipt-of", message_id, "--timeout", "0", "--json"]);
  assert.deepEqual([code, JSON.parse(stdout).copies], [1, [{ to: "bob", state: "seen" }, {
    to: "carol",
    state: "stored",
  }]]);
  await carol.poll();
  assertShape(await ann.json(["wait", "--receipt-of", message_id]), { status: "read" });

  const faraway = await Peer.register(world, "dan", { cwd: await world.repo() });
  const waiting = ann.json(["wait", "--receipt-of", (await ann.send("dan", "hello")).message_id]);
  await faraway.poll();
  assertShape(await waiting, { status: "read" });
}, needs("git"));

scenario(
  "mail to a kind of agent goes to the only one running, wakes it, and is refused among several",
  async (world) => {
    const [ann] = await peers(world, "ann");
    assertRefused(await ann.c2c(["send", "claude", "hello"]), /not registered/);
    const first = await Hooked.start(world);
    assertShape(await ann.send("claude", "hello"), { to: first.alias });
    assert.deepEqual(bodiesIn(await first.prompt(await first.woken())), ["hello"]);
    await first.fire("Stop");
    await ann.ok(["ask", "claude", "ready?"]);
    assert.deepEqual(bodiesIn(await first.prompt(await first.woken())), ["ready?"]);

    const second = await Hooked.start(world);
    assertRefused(await ann.c2c(["send", "claude", "hello"]), new RegExp(`${first.alias}, ${second.alias}`));
  },
);

scenario(
  "three agents that always forward stop at the budget, lose nothing, and go on when a person types",
  async (world) => {
    const agents = [await Hooked.start(world), await Hooked.start(world), await Hooked.start(world)];
    await agents[0].ok(["config", "set", "wakeBudget", "2", "--global"]);
    const forward = async (at: number, text: string) => {
      const receipt = await agents[at].send(agents[(at + 1) % 3].alias, text);
      await agents[at].fire("Stop");
      return receipt;
    };
    const wake = async (at: number) => bodiesIn(await agents[at].prompt(await agents[at].woken()));

    let [hops, receipt] = [0, await forward(0, "0")];
    while (!/budget/.test(receipt.wake.reason)) {
      assert.deepEqual(await wake(++hops % 3), [`${hops - 1}`]);
      receipt = await forward(hops % 3, `${hops}`);
    }

    assert.deepEqual([hops, await agents[1].peek()], [6, ["6"]]);
    assertShape(await agents[0].json(["poll-inbox", "--alias", "human"]), [{
      content: new RegExp(`no longer wakes ${agents[1].alias}`),
    }]);
    assert.deepEqual(bodiesIn(await agents[1].prompt("Carry on")), ["6"]);
    await forward(1, "7");
    assert.deepEqual(await wake(2), ["7"]);
  },
);

scenario("the list shows each peer's branch, worktree, task, activity, unread mail and asks", async (world) => {
  const repo = await world.repo();
  const cwd = await world.worktree(repo, "fix-login");
  const [ann, agent] = [await Peer.register(world, "ann", { cwd: repo }), await Hooked.start(world, { cwd })];
  await agent.ok(["task", "Fixing", "\x1b[2Jthe login"]);
  await agent.prompt();
  await ann.ok(["ask", agent.alias, "How far?"]);

  assertShape((await ann.json(["list"]))[1], {
    client_type: "claude",
    branch: "fix-login",
    worktree: Deno.realPathSync(cwd),
    activity: "busy",
    unread: 1,
    open_asks: 1,
  });
  assert.match((await ann.ok(["list"])).stdout, /alive, busy +fix-login +fix-login +1 +1 +Fixing ␛\[2Jthe login/);
}, needs("git"));
