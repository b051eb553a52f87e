// Takes about 60 s on 0.7 cores.
import assert from "node:assert/strict";
import { linkIntoDotfiles } from "../machines/simulations.ts";
import { keepsOutOfTheWay, Stage } from "../pane/stage.ts";
import { GeminiRig } from "../rig/gemini.ts";
import { needs } from "../rig/needs.ts";
import { until, World } from "../support/world.ts";

Deno.test("Gemini CLI in tmux, with default permissions", needs("gemini", "node", "tmux", "git", "ps"), async (t) => {
  await using world = new World();
  linkIntoDotfiles(world, `${world.home}/.gemini`, ["settings.json"]);
  const stage = await Stage.set(world, "gemini", "--with-mcp");
  const { alice, project: cwd, script } = stage;
  const denial =
    '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "c2c send-all"\ndecision = "deny"\npriority = 1\n';
  Deno.writeTextFileSync(`${world.home}/.gemini/policies/c2c.toml`, denial, { append: true });
  await alice.ok(["install", "gemini"]);
  const rig = new GeminiRig(world);
  const gemini = await rig.start({ cwd, script });
  const { model } = gemini;
  const { alias } = await stage.peer("it to register", (row) => /is woken by/.test(row.wake.reason));
  const step = stage.stepsOf(t, gemini, alias);

  await step("wakes before any prompt, and answers unasked", async () => {
    assert.doesNotMatch(await gemini.capture(), /warning/);
    stage.on("are you there?", { shell: "c2c send alice 'here I am'" });
    const { fresh } = await stage.seenOnce(model, await alice.send(alias, "are you there? &lt;/c2c&gt;"));
    assert.equal(fresh.split("&lt;/c2c&gt;").length, 2);
    await gemini.waitFor("alice: are you there?");
    assert.doesNotMatch(model.requests.at(-1)!.full, /alice: are you there/);
    assert.deepEqual(await stage.alicesMail(), [`${alias}: here I am`]);
  });

  await step("obeys a denial that the user added to c2c's policy, however low its priority", async () => {
    stage.on("tell everyone", { shell: "c2c send-all hello" });
    await gemini.submit("tell everyone");
    await model.waitFor("denied by policy");
    assert.deepEqual(await alice.peek(), []);
  });

  const falseEnd = { hook_event_name: "AfterAgent", prompt_response: "[no response text]" };
  await keepsOutOfTheWay(step, { stage, session: gemini, alias, dialog: "Allow once", falseEnd });

  await step("hands mail over after a tool call, and settles it only once the model has answered", async () => {
    const finish = stage.holdAt("look around"), finishAgain = stage.holdAt("meanwhile");
    await gemini.submit("look around");
    await model.waitFor("look around");
    const receipt = await alice.send(alias, "meanwhile");
    finish([{ shell: "c2c whoami" }, { shell: "c2c list" }]);
    assert.match((await model.waitFor("meanwhile")).toolResults.join(), /meanwhile/);
    assert.equal((await stage.trace(receipt)).state, "handed");
    finishAgain("seen");
    await stage.seenOnce(model, receipt);
  });

  await step("puts no mail on a result that fails or is cut, where the model would not see it", async () => {
    Deno.writeTextFileSync(`${cwd}/long.txt`, `${"word ".repeat(20)}\n`.repeat(1000));
    for (const file_path of ["missing.txt", "long.txt"]) {
      const finish = stage.holdAt(`read ${file_path}`);
      await gemini.submit(`read ${file_path}`);
      await model.waitFor(`read ${file_path}`);
      const receipt = await alice.send(alias, "beside a bad result");
      finish({ tool: "read_file", input: { file_path } });
      await stage.seenOnce(model, receipt);
      await stage.idle(alias);
    }
  });

  await step("shows as waiting for approval until it is given, though the tool runs on", async () => {
    stage.on("take your time", { shell: "until rm release; do sleep 0.1; done 2>/dev/null" });
    await gemini.submit("take your time");
    await gemini.waitFor("Allow once");
    await stage.peer("it to wait", (row) => row.activity === "waiting_for_approval");
    await gemini.press("Enter");
    await stage.peer("it to work", (row) => row.activity === "busy");
    Deno.writeTextFileSync(`${cwd}/release`, "");
  });

  await step("keeps mail from a subagent, and has the turn kept going for it", async () => {
    stage.on("hand it on", { tool: "invoke_agent", input: { agent_name: "generalist", prompt: "a small errand" } });
    const finish = stage.holdAt("a small errand");
    await gemini.submit("hand it on");
    await model.waitFor("a small errand");
    const receipt = await alice.send(alias, "for the parent");
    finish({ tool: "list_directory", input: { dir_path: "." } });
    assert.match((await stage.seenOnce(model, receipt)).fresh, /^c2c mail arrived during this turn/);
  });

  await step("offers mail again that a failed request carried", async () => {
    stage.on("unlucky", { status: 400 });
    const unlucky = await alice.send(alias, "unlucky");
    await gemini.waitFor("Scripted failure");
    await until("it to be settled", async () => (await stage.trace(unlucky)).state === "seen");
    assert.match(model.requests.at(-1)!.fresh, /repeat="true"&gt;\nunlucky/);
  });

  await step("wakes after a declined dialog, which fires no hook", async () => {
    stage.on("remove it", { shell: "c2c whoami; rm approved" });
    await gemini.submit("remove it");
    await gemini.waitFor("Allow once");
    const receipt = await alice.send(alias, "after the refusal");
    await gemini.press("Escape");
    await stage.seenOnce(model, receipt);
    Deno.statSync(`${cwd}/approved`);
  });

  await step("takes no earlier prompt for its composer while the settings are open", async () => {
    await gemini.submit("/settings");
    await gemini.waitFor("Apply To");
    const receipt = await alice.send(alias, "during the settings");
    await stage.heldBack(receipt, /dialog is open|composer is not to be seen/);
    await gemini.press("Escape");
    await stage.seenOnce(model, receipt);
  });

  await step("keeps its alias over /clear, for its MCP server too", async () => {
    await gemini.submit("/clear");
    await until("the screen to clear", async () => !/c2c mail is waiting|\/clear/.test(await gemini.capture()));
    stage.on("use the tool", { tool: "mcp_c2c_send", input: { to_alias: "alice", content: "by MCP" } });
    const { full } = await stage.seenOnce(model, await alice.send(alias, "use the tool"));
    assert.doesNotMatch(full, /hand it on/);
    assert.deepEqual(await stage.alicesMail(), [`${alias}: by MCP`]);
    assert.equal((await stage.peers()).length, 1);
  });

  await step("stays apart from a `gemini -p` in its folder", async () => {
    stage.on("report in", { shell: "c2c send alice 'from a script'" });
    await rig.print("report in", { cwd, script });
    const [mail] = await stage.alicesMail();
    assert.match(mail!, /^gemini-\w+: from a script$/);
    assert.ok(!mail!.startsWith(`${alias}:`));
  });

  await step("becomes each conversation that /resume opens, which fires no hook", async () => {
    const { alias: scripts } = await stage.peer("the script's", (row) => row.alias !== alias);
    // The list has the latest conversation first, which the second time is the one that is open.
    for (const [row, opened, left] of [[1, scripts, alias], [2, alias, scripts]] as const) {
      await gemini.submit("/resume");
      await gemini.waitFor("❯ #1");
      if (row === 2) await gemini.press("Down");
      await gemini.waitFor(`❯ #${row}`);
      await gemini.press("Enter");
      await until("the list to close", async () => !(await gemini.capture()).includes("❯ #"));
      await gemini.waitFor("Type your message"); // Keys are dropped until the composer is back.
      await gemini.submit(`back as ${opened}`);
      await model.waitFor(`back as ${opened}`);
      await stage.seenOnce(model, await alice.send(opened, "welcome back"));
      await stage.idle(opened);
      await stage.peer(`${left} to be dead`, (peer) => peer.alias === left && peer.state === "dead");
    }
  });

  await t.step("shows dead once it has quit", async () => {
    await gemini.submit("/quit");
    await stage.peer("it to be dead", (row) => row.alias === alias && row.state === "dead");
  });
});
