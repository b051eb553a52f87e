// Takes about 20 s on 0.3 cores.
import assert from "node:assert/strict";
import { assertShape } from "../support/checks.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { processesOf } from "../support/processes.ts";
import { until, World } from "../support/world.ts";
import { REAL, Stage } from "./stage.ts";

// Each wake waits for Codex to look at its queue, which takes up to 10 s.
Deno.test("a plain Codex with no daemon", REAL, async (t) => {
  await using world = new World();
  const stage = await Stage.set(world);
  const { rig, model, alice } = stage;
  const codex = await rig.start({ args: ["--no-daemon"] });
  await codex.submit("hello");
  const { alias, session_id: first } = await stage.peer("it to register", (row) => row.wake.expected);
  await stage.idle(alias);
  let current = first;
  const step = stage.stepsOf(t, codex, alias);

  await step("keeps its alias over /clear, and holds its mail for the first prompt there", async () => {
    await codex.submit("/clear");
    current = await stage.movedFrom(current, alias);
    const ask = await alice.json(["ask", alias, "review the parser"]);
    assertShape(ask.wake, { expected: false, reason: /new conversation/ });

    stage.on("afresh", { shell: `c2c ack ${ask.message_id} reviewed` });
    await codex.submit("afresh");

    const { full } = await model.waitFor("afresh");
    assert.match(full, new RegExp(`You are "${alias}".*You hold 1 open ask.*<c2c .*review the parser`, "s"));
    assert.deepEqual(await stage.alicesMail(), [`${alias}: reviewed`]);
  });

  await step("keeps its alias over /new, and over /fork, after which it wakes with nothing typed", async () => {
    await codex.openHere("/new");
    await stage.movedFrom(current, alias);
    await codex.submit("afresh once more");
    const { sessionId, full } = await model.waitFor("afresh once more");
    assert.match(full, new RegExp(`You are "${alias}"`));
    await stage.idle(alias);
    await codex.openHere("/fork");
    current = await stage.movedFrom(sessionId!, alias);
  });

  await step("wakes, answers unasked, and keeps the draft", async () => {
    await codex.type("half a thought");
    await codex.waitFor("half a thought");
    stage.on("are you there?", { shell: "c2c send alice 'here I am'" });

    const request = await stage.seenOnce(await alice.send(alias, "are you there?"));

    assert.equal(request.sessionId, current);
    assert.deepEqual(await stage.alicesMail(), [`${alias}: here I am`]);
    await stage.idle(alias);
    assert.equal(await codex.draft(), "half a thought");
    await codex.press("C-u");
  });

  await step("says that Esc has paused it, and gets all its mail with the next prompt", async () => {
    await alice.send(alias, "in flight", "--note");
    stage.holdAt("in flight");
    await codex.submit("think");
    await model.waitFor("in flight");
    await codex.press("Escape");
    await stage.peer("the pause to show", (row) => /Esc has paused/.test(row.wake.reason));
    const receipt = await alice.send(alias, "during the pause");
    assert.equal(receipt.wake.expected, false);

    await codex.submit("carry on");

    const { fresh } = await stage.seenOnce(receipt);
    assert.deepEqual(envelopesIn(fresh).slice(-2).map(({ body, attributes }) => [body, attributes.repeat]), [
      ["in flight", "true"],
      ["during the pause", undefined],
    ]);
  });

  await t.step("shows dead after kill -9, and leaves no process of c2c's", async () => {
    await codex.kill();
    await until(
      "c2c's processes to end",
      () => !processesOf(world).some(({ command }) => /main\.js|c2c(-waker| )/.test(command)),
    );
    assert.deepEqual((await stage.peers()).map((row) => row.state), ["dead"]);
  });

  await t.step("lets `codex exec` send, and leaves nothing of it in the list", async () => {
    stage.on("report in", { shell: "c2c send alice 'from a script'" });
    assert.equal((await rig.run(["exec", "report in"])).code, 0);
    assert.match((await stage.alicesMail()).join(), /^codex-\w+: from a script$/);
    assert.deepEqual((await stage.peers()).map((row) => row.alias), [alias]);
    assert.deepEqual(stage.receivers(), []);
  });

  await t.step("has a receiver once a person resumes that thread", async () => {
    const { sessionId } = await model.waitFor("report in");
    const resumed = await rig.start({ args: ["resume", sessionId!, "--no-daemon"] });
    await resumed.submit("go on");
    await stage.peer("it to be wakeable", (row) => row.session_id === sessionId && row.wake.expected);
  });
});
