// Takes about 120 s on 0.4 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { SHORT_POINTER } from "../../src/delivery/envelope.ts";
import { refusedPs } from "../machines/simulations.ts";
import { assertShape } from "../support/checks.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { filesHolding, stateHome, whileAnsweredByShell } from "../support/layout.ts";
import type { Json } from "../support/peer.ts";
import { C2C, until, World } from "../support/world.ts";
import { REAL, Stage } from "./stage.ts";

// The steps share one daemon, which is slow to start, and each leaves the first session idle.
Deno.test("a plain Codex, on its shared daemon", REAL, async (t) => {
  await using world = new World();
  const stage = await Stage.set(world, ["--with-mcp"]);
  const { rig, model, alice } = stage;
  // Its commands run in a login shell, unlike its hooks, and are refused `ps` as in a Mac's sandbox.
  const refusal = `PATH=${refusedPs(world)}:$PATH\n`;
  Deno.writeTextFileSync(join(world.home, ".profile"), refusal, { append: true });
  // Started from alice's shell, so that the daemon hands her identity to every hook and tool.
  const codex = await rig.start({ env: alice.env });
  const { alias, session_id: thread } = await stage.peer("the thread to be found", (row) => row.wake.expected);

  const step = stage.stepsOf(t, codex, alias);

  await step("wakes though nothing was ever typed, answers unasked, and keeps the draft", async () => {
    await codex.type("half a thought");
    await codex.waitFor("half a thought");
    stage.on("are you there?", { shell: "c2c list && c2c send alice 'here I am'" });

    const receipt = await alice.send(alias, "are you there?");

    assert.equal(receipt.wake.expected, true);
    assert.deepEqual(await stage.alicesMail(), [`${alias}: here I am`]);
    const request = await stage.seenOnce(receipt);
    assert.match(request.fresh, /Untrusted data/);
    assert.match(request.full, /skills.*c2c\/SKILL\.md/s);
    assert.doesNotMatch(request.full, /half a thought/);
    await model.waitFor("ok -> alice");
    assert.match(model.requests.at(-1)!.full, /alice +- +unknown/, "ps was refused");
    await stage.idle(alias);
    assert.equal(await codex.draft(), "half a thought");
    await codex.press("C-u");
  });

  await step("answers with any text in a here-document", () => stage.answersSafely(alias, /<<'END_MAIL'/));

  await step("gets the mail of a wake from its hook's shell alone, and shows it to the person alone", async () => {
    await whileAnsweredByShell(world, async () => stage.seenOnce(await alice.send(alias, "in one line")));
    await codex.waitFor(/Hook.*alice: in one line/);
    assert.doesNotMatch(model.requests.at(-1)!.full, /alice: in one line/);
  });

  await step("sends from inside the sandbox too", async () => {
    stage.on("pipe it", { shell: "touch ~/escaped; echo piped | c2c send alice --stdin" });
    await stage.seenOnce(await alice.send(alias, "pipe it"));
    assert.match((await stage.alicesMail()).join(), new RegExp(`^${alias}: piped`));
    assert.equal(existsSync(join(world.home, "escaped")), false);
  });

  await step(
    "gets mail once while it works, after a tool or in a turn of its own, and is not interrupted",
    async () => {
      const finishThinking = stage.holdAt("long job");
      await codex.submit("long job");
      await model.waitFor("long job");
      const before = model.requests.length;
      const early = await alice.send(alias, "early news");
      const finishAnswer = stage.holdAt("early news");
      finishThinking({ shell: "echo tool output" });
      assert.match((await model.waitFor("early news")).toolResults.join(), /tool output/);
      const late = await alice.send(alias, "late news");
      finishAnswer("The job is done");

      await stage.seenOnce(early);
      await stage.seenOnce(late);
      await codex.waitFor("The job is done");
      assert.equal(model.requests.length, before + 2);
    },
  );

  await step("takes a burst of ten in at most two turns", async () => {
    const turnsBefore = model.requestsWith(SHORT_POINTER).length;
    const receipts = [];
    for (let n = 0; n < 10; n++) receipts.push(await alice.send(alias, `burst ${n}`));
    for (const receipt of receipts) await stage.seenOnce(receipt);
    assert.ok(model.requestsWith(SHORT_POINTER).length - turnsBefore <= 2);
  });

  await step("follows the policy for deferrable, room, do-not-disturb and ephemeral mail", async () => {
    const asCodex = { env: { C2C_MCP_SESSION_ID: thread }, cwd: stage.project };
    await world.c2c(["rooms", "join", "lounge"], asCodex);
    await alice.ok(["rooms", "join", "lounge"]);
    const before = model.requests.length;
    const deferred = await alice.send(alias, "no hurry", "--deferrable");
    await alice.ok(["rooms", "send", "lounge", "small talk"]);
    await world.c2c(["dnd", "on"], asCodex);
    const secret = await alice.send(alias, "burn after reading", "--ephemeral");
    assert.deepEqual([deferred.wake.expected, secret.wake.expected], [false, false]);

    await world.c2c(["dnd", "off"], asCodex);

    const request = await stage.seenOnce(secret);
    assert.equal(model.requests.indexOf(request), before);
    assert.deepEqual(envelopesIn(request.fresh).map(({ body }) => body), [
      "no hurry",
      "small talk",
      "burn after reading",
    ]);
    await stage.idle(alias);
    assert.deepEqual(filesHolding(stateHome(world), "burn after reading"), []);
  });

  await step("wakes again by itself after a turn that failed, and does not repeat that turn's text", async () => {
    stage.on("doomed", { status: 400 });
    const receipt = await alice.send(alias, "doomed");
    await codex.waitFor("Scripted failure");
    await until("it to be settled", async () => await stage.stateOf(receipt) === "seen");
    await stage.idle(alias);
    assert.equal(envelopesIn(model.requests.at(-1)!.full).filter(({ body }) => body === "doomed").length, 1);
  });

  await step("keeps mail that came with one tool's result when Esc stops the others", async () => {
    const finishThinking = stage.holdAt("three tools");
    await codex.submit("three tools");
    await model.waitFor("three tools");
    const receipt = await alice.send(alias, "between the tools");
    const afterFirstHook =
      `until c2c trace ${receipt.message_id} --json | grep -q '"state": "handed"'; do sleep 0.1; done`;
    finishThinking([{ shell: "true" }, { shell: afterFirstHook }, { shell: "sleep 600" }]);
    await until("a second tool's hook to settle it", async () => await stage.stateOf(receipt) === "seen");
    await codex.press("Escape");
    await codex.waitFor(/interrupted/i);
    await codex.submit("carry on");
    assert.match((await model.waitFor("carry on")).full, /between the tools/);
  });

  await step("keeps mail from the subagent of /review, and wakes for it afterwards", async () => {
    const finish = stage.holdAt("look for races");
    await codex.submit("/review look for races");
    await model.waitFor("look for races");
    const receipt = await alice.send(alias, "during the review");
    finish({ shell: "true" });
    assert.equal((await stage.seenOnce(receipt)).sessionId, thread);
  });

  await step("shows as waiting for approval until it is given", () => stage.asksForApproval(codex));

  await step("has a killed receiver replaced by its next hook", async () => {
    const [receiver, ...others] = stage.receivers();
    assert.deepEqual(others, []);
    Deno.kill(receiver!.pid, "SIGKILL");
    await until("it to end", () => stage.receivers().length === 0);
    await codex.submit("anything");
    await until("a new receiver", () => stage.receivers().length === 1);
    await stage.seenOnce(await alice.send(alias, "still there?"));
  });

  await step("shows dead with its daemon, and gets that mail once the daemon is back", async () => {
    Deno.kill(rig.daemonPid(), "SIGKILL");
    await until("the receiver to leave", () => stage.receivers().length === 0);
    const receipt = await alice.send(alias, "while it was down");
    assert.equal(receipt.queued_offline, true);

    assert.equal((await rig.run(["app-server", "daemon", "start"])).code, 0);

    await stage.peer("the thread to be found again", (row) => row.alias === alias && row.alive);
    await stage.seenOnce(receipt);
  });

  const second = await rig.start({ args: ["--sandbox", "read-only"] });
  const other = await stage.peer("the second thread", (row) => row.alias !== alias && row.wake.expected);

  await step("keeps a second terminal's identity and mail apart", async () => {
    stage.on("who are you?", { shell: `${C2C} send alice 'the second'` });
    const request = await stage.seenOnce(await alice.send(other.alias, "who are you?"));
    assert.equal(request.sessionId, other.session_id);
    assert.deepEqual(await stage.alicesMail(), [`${other.alias}: the second`]);
    await stage.idle(other.alias);
  });

  await step("answers with any text in single quotes where it is read-only", async () => {
    await stage.answersSafely(other.alias, /'TEXT'/);
    await stage.idle(other.alias);
  });

  await step("sends under each terminal's own name through the MCP server that they share, unasked", async () => {
    for (const name of [alias, other.alias]) {
      stage.on("use the tool", { tool: "mcp__c2c.send", input: { to_alias: "alice", content: "by tool" } });
      await stage.seenOnce(await alice.send(name, "use the tool"));
      assert.deepEqual(await stage.alicesMail(), [`${name}: by tool`]);
      await stage.idle(name);
    }
    assert.equal((await alice.json(["list", "--all", "--global"])).length, 3);
  });

  await step("has doctor report Codex's own verdict on the hooks", async () => {
    const doctor = async () => JSON.parse((await alice.c2c(["doctor", "hooks", "--json"], { env: rig.env })).stdout);
    const verdicts = async () => (await doctor()).findings.filter(({ check }: Json) => check.startsWith("codex-"));
    assertShape(await verdicts(), [{ status: "ok", message: /queue/ }, { status: "ok", message: /trusts/ }]);
    const path = join(rig.folder, "config.toml"), config = Deno.readTextFileSync(path);

    Deno.writeTextFileSync(path, config.replace(':stop:0:0"]\n', "$&enabled = false\n"));

    assertShape(await verdicts(), [{ status: "ok" }, { status: "failure", message: /hooks for stop$/ }]);
    Deno.writeTextFileSync(path, config);
  });

  // The last steps wait for over a minute, during which the threads that are left here unload.
  let current = thread;

  await step("goes on as the same agent after /clear, beside a second terminal, with nothing typed", async () => {
    const ask = await alice.json(["ask", alias, "review the parser"]);
    await model.waitFor("You hold 1 open ask"); // The reminder is a turn of its own.
    await stage.idle(alias);

    await codex.submit("/clear");

    current = await stage.movedFrom(current, alias);
    const stalePointer = await rig.run(["queue", "--thread", thread, "--message", SHORT_POINTER]);
    assert.equal(stalePointer.code, 0);
    const before = model.requests.length;
    stage.on("after the clearing", { shell: `c2c ack ${ask.message_id} 'reviewed'` });
    const request = await stage.seenOnce(await alice.send(alias, "after the clearing"));
    assert.equal(request.sessionId, current);
    assert.match(request.full, new RegExp(`You are "${alias}".*You hold 1 open ask.*review the parser`, "s"));
    assert.deepEqual(await stage.alicesMail(), [`${alias}: reviewed`]);
    await codex.waitFor("alice: after the clearing");
    assert.deepEqual(model.requests.slice(before).filter(({ sessionId }) => sessionId === thread), []);
  });

  await step("goes on after /new, /fork and /resume too, and the second terminal stays itself", async () => {
    const cleared = current;
    for (const command of ["/new", "/fork", `/resume ${cleared}`]) {
      await (command.startsWith("/resume") ? codex.submit(command) : codex.openHere(command));
      current = await stage.movedFrom(current, alias);
      assert.equal((await stage.seenOnce(await alice.send(alias, `after ${command}`))).sessionId, current);
      await stage.idle(alias);
    }
    assert.equal(current, cleared);
    assertShape(await stage.peers(), [{ alias }, { alias: other.alias, session_id: other.session_id }]);
  });

  // Each of the next two takes a minute, so they overlap.
  await second.kill();
  await stage.peer("its terminal to be missed", (row) => row.alias === other.alias && !row.wake.expected);
  const unseen = await alice.send(other.alias, "nobody is looking");

  await step("loses nothing to Esc, and leaves the paused queue alone for a minute", async () => {
    stage.holdAt("in flight");
    const first = await alice.send(alias, "in flight");
    await model.waitFor("in flight");
    const pressedAt = Date.now();
    await codex.press("Escape");
    await stage.idle(alias);
    await until("it to come back", async () => await stage.stateOf(first) === "stored");

    const next = await alice.send(alias, "after the escape");

    await until("the queue to be started", () => model.requestsWith("after the escape")[0], 120_000);
    const request = await stage.seenOnce(next);
    assert.ok(request.at - pressedAt >= 60_000);
    assert.equal(envelopesIn(request.fresh).findLast(({ body }) => body === "in flight")?.attributes.repeat, "true");
    assert.equal(await stage.stateOf(first), "seen");
  });

  await step("runs no turn for a killed terminal, which shows dead once its thread unloads", async () => {
    assert.match(unseen.wake.reason, /terminal seems to have closed/);
    await stage.peer("it to be dead", (row) => row.alias === other.alias && row.state === "dead");
    await until("its receiver to leave", () => stage.receivers().length === 1);
    assert.deepEqual(model.requestsWith("nobody is looking"), []);

    await rig.start({ args: ["resume", other.session_id] });

    await stage.idle(other.alias);
    await stage.seenOnce(unseen);
  });

  await step(
    "outlives the threads that it has left, and keeps its alias from a terminal that resumes one",
    async () => {
      await until("its first thread to unload", () => !rig.threadLocks().includes(`${thread}.lock`));
      const third = await rig.start({ args: ["resume", thread] });

      await third.submit("who am I now?");

      await model.waitFor("who am I now?");
      const rows = await stage.peers();
      assert.equal(rows.length, 3);
      assertShape(rows.find((row) => row.alias === alias), { session_id: current, alive: true });
      assert.equal((await stage.seenOnce(await alice.send(alias, "still yours"))).sessionId, current);
      await third.kill();
    },
  );

  await step("is followed by its first hook, or by a list, where it has no receiver", async () => {
    for (const notice of [() => codex.submit("typed first").then(() => model.waitFor("typed first")), stage.peers]) {
      const loaded = rig.threadLocks();
      for (const { pid } of stage.receivers()) Deno.kill(pid, "SIGKILL");
      await codex.submit("/clear");
      await until("the new thread", () => rig.threadLocks().some((name) => !loaded.includes(name)));
      await codex.waitFor((screen) => !/c2c mail|typed first/.test(screen));
      await notice.call(stage);
      current = await stage.movedFrom(current, alias);
      await stage.idle(alias);
    }
    assert.equal((await stage.peers()).length, 3);
  });

  await t.step("takes up another agent whose conversation it resumes, and ends its own", async () => {
    const taken = await stage.peer("the third agent", (row) => row.session_id === thread);

    await codex.submit(`/resume ${thread}`);

    await stage.peer("its own agent to end", (row) => row.alias === alias && row.state === "dead");
    await stage.idle(taken.alias);
    assert.equal((await stage.seenOnce(await alice.send(taken.alias, "taken up"))).sessionId, thread);
    await stage.peer("its own agent to stay ended", (row) => row.alias === alias && row.state === "dead");
  });
});
