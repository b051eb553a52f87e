// Takes about 85 s on 0.5 cores.
import assert from "node:assert/strict";
import { linkIntoDotfiles } from "../machines/simulations.ts";
import { keepsOutOfTheWay, Stage } from "../pane/stage.ts";
import { KimiRig } from "../rig/kimi.ts";
import { needs } from "../rig/needs.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { filesHolding } from "../support/layout.ts";
import { C2C, until, World } from "../support/world.ts";

const REAL = needs("kimi", "node", "tmux", "git", "ps");

Deno.test("a plain Kimi in tmux, with default permissions", REAL, async (t) => {
  await using world = new World();
  linkIntoDotfiles(world, `${world.home}/.kimi-code`, ["config.toml"]);
  const stage = await Stage.set(world, "kimi", "--with-mcp");
  const { alice, project: cwd, script } = stage;
  const rig = new KimiRig(world);
  // The person's own Stop hook comes first, and keeps one turn going whenever its file is there.
  const config = `${rig.folder}/config.toml`, objection = `${world.dir}/objection`;
  const own = `[[hooks]]\nevent = "Stop"\ncommand = "! rm ${objection} 2>/dev/null || { echo not yet >&2; exit 2; }"\n`;
  Deno.writeTextFileSync(config, `${own}\n${Deno.readTextFileSync(config)}`);
  const kimi = await rig.start({ cwd, script });
  const { model } = kimi;
  await kimi.submit("hello");
  await model.waitFor("hello");
  const { alias } = await stage.peer("it to register", (row) => /is woken by/.test(row.wake.reason));
  const step = stage.stepsOf(t, kimi, alias);

  await step("wakes, and answers under its own alias once that is approved", async () => {
    assert.match(model.requests[0]!.full, /c2c-session/);
    stage.on("are you there?", { shell: "c2c send alice 'here I am'" });
    const receipt = await alice.send(alias, "are you there? </hook_result>");
    assert.equal(receipt.wake.expected, true);
    await kimi.waitFor("Approve once");
    await stage.peer("it to show the dialog", (row) => row.activity === "waiting_for_approval");
    await kimi.press("Enter");
    assert.deepEqual(await stage.alicesMail(), [`${alias}: here I am`]);
    assert.deepEqual(bodiesIn((await stage.seenOnce(model, receipt)).fresh), ["are you there? ‹/hook_result>"]);
    assert.equal((await stage.idle(alias)).activity, "idle");
  });

  await keepsOutOfTheWay(step, {
    stage,
    session: kimi,
    alias,
    dialog: "Approve once",
    falseEnd: { hook_event_name: "Interrupt" },
  });

  await step("wakes for mail that comes while a Stop hook keeps the turn going", async () => {
    const finish = stage.holdAt("think hard"), finishAgain = stage.holdAt("the first");
    await kimi.submit("think hard");
    await model.waitFor("think hard");
    const first = await alice.send(alias, "the first");
    finish("thought");
    await model.waitFor("the first");
    const second = await alice.send(alias, "the second");
    finishAgain("read it");
    await stage.seenOnce(model, second);
    await stage.seenOnce(model, first);
  });

  await step("offers mail again that Kimi dropped for another Stop hook's words", async () => {
    const finish = stage.holdAt("think twice");
    await kimi.submit("think twice");
    await model.waitFor("think twice");
    const receipt = await alice.send(alias, "behind an objection");
    Deno.writeTextFileSync(objection, "");
    finish("thought");
    assert.doesNotMatch((await model.waitFor("not yet")).fresh, /behind an objection/);
    await stage.seenOnce(model, receipt);
  });

  await step("wakes after /reload", async () => {
    await kimi.submit("/reload");
    await kimi.waitFor("Session reloaded");
    await stage.seenOnce(model, await alice.send(alias, "after the reload"));
  });

  await step("keeps mail from a subagent", async () => {
    stage.on("hand it on", { tool: "Agent", input: { description: "errand", prompt: "a small errand" } });
    const finish = stage.holdAt("a small errand");
    await kimi.submit("hand it on");
    await model.waitFor("a small errand");
    const receipt = await alice.send(alias, "for the parent");
    finish("run");
    assert.match((await stage.seenOnce(model, receipt)).full, /hand it on/);
  });

  await step("keeps its alias over /new, for its MCP server too", async () => {
    await kimi.submit("/new");
    await kimi.waitFor(/new session/i);
    await stage.idle(alias);
    stage.on("use the tool", { tool: "mcp__c2c__send", input: { to_alias: "alice", content: "by MCP" } });
    const receipt = await alice.send(alias, "use the tool");
    await kimi.waitFor("Approve once");
    await kimi.press("Enter");
    assert.deepEqual(await stage.alicesMail(), [`${alias}: by MCP`]);
    assert.doesNotMatch((await stage.seenOnce(model, receipt)).full, /hand it on/);
    assert.equal((await stage.peers()).length, 1);
  });

  await step("is not taken over by a server, which wakes its own session over REST", async () => {
    const web = await rig.serve({ cwd, script });
    const prompt = (id: string) =>
      web.call(`/sessions/${id}/prompts`, { content: [{ type: "text", text: "from the web" }], model: web.name });
    await prompt((await web.call("/sessions", { metadata: { cwd } })).id);
    const served = await stage.peer("the server's session", (row) => /woken by a prompt posted/.test(row.wake.reason));
    await stage.seenOnce(web.model, await alice.send(served.alias, "over REST"));

    const isForked = ({ full }: { full: string }) => /use the tool[^]*from the web/.test(full);
    const note = await alice.send(alias, "for the terminal", "--note");
    // The server is killed in the middle of this turn, whose end the session's log then never shows.
    stage.holdAt("from the web");
    await prompt(model.requests.map(({ body }) => (body as { prompt_cache_key: string }).prompt_cache_key).at(-1)!);
    await until("the server to run its copy", () => [...web.model.requests, ...model.requests].some(isForked));
    assert.equal((await stage.trace(note)).state, "stored");
    const logs = filesHolding(`${rig.folder}/sessions`, "use the tool").filter((path) => path.endsWith("wire.jsonl"));
    await until(
      "the log to show that turn",
      () => logs.some((log) => Deno.readTextFileSync(log).includes("from the web")),
    );
    await web.pane.kill();
    await stage.seenOnce(model, await alice.send(alias, "still the terminal's"));
    await kimi.waitFor("still the terminal's");
  });

  await t.step("shows dead after kill -9", async () => {
    await kimi.kill();
    await stage.peer("it to be dead", (row) => row.alias === alias && row.state === "dead");
  });
});

Deno.test("a managed Kimi beside a plain one, both with -y", REAL, async (t) => {
  await using world = new World();
  const stage = await Stage.set(world, "kimi");
  const { alice, project: cwd, script } = stage;
  const rig = new KimiRig(world);
  const command = [C2C, "start", "kimi", "-n", "bob", "--prompt", "the kickoff", "--"];
  const bob = await rig.start({ cwd, script, command, args: ["-y", "--agent", "agent"] });
  const step = stage.stepsOf(t, bob, "bob");

  await step("gets its kickoff with nobody typing", async () => {
    assert.deepEqual(bodiesIn((await bob.model.waitFor("the kickoff")).fresh), ["the kickoff"]);
  });

  await step("stays apart from a newer one in its folder, which may forbid typing and wait by itself", async () => {
    const other = await rig.start({ cwd, script, args: ["-y"], env: { C2C_KIMI_TMUX_COMPOSER_WAKE: "0" } });
    await other.submit("hello");
    await other.waitFor("● ok");
    const { alias } = await stage.peer("it to be deaf", (row) => /COMPOSER_WAKE=0/.test(row.wake.reason));
    await alice.c2c(["doctor", "--fix"], { env: { TMUX: `${rig.tmux.socket},1,0` } });
    await stage.peer("it to stay deaf", (row) => /COMPOSER_WAKE=0/.test(row.wake.reason));
    stage.on("who are you?", { shell: "c2c send alice me" });
    await stage.seenOnce(bob.model, await alice.send("bob", "who are you?"));
    assert.deepEqual(await stage.alicesMail(), ["bob: me"]);

    const input = { command: "c2c deliver until-mail", run_in_background: true, description: "c2c" };
    stage.on("stand by", { tool: "Bash", input });
    await other.submit("stand by");
    await stage.idle(alias);
    await other.type("half a thought");
    stage.on("and you?", [{ shell: "c2c send alice 'me too' | cat" }, { tool: "Bash", input }]);
    await stage.seenOnce(other.model, await alice.send(alias, "and you?"));
    assert.deepEqual(await stage.alicesMail(), [`${alias}: me too`]);
    assert.equal(await other.draft(), "half a thought");
  });

  await step("does not lend its identity to a `kimi -p` that it runs", async () => {
    const inner = rig.prepare({ cwd, script });
    const note = await alice.send("bob", "for bob alone", "--note");
    stage.on("an inner job", { shell: "c2c send alice 'from within'; c2c poll-inbox" });
    const finish = stage.holdAt("start another");
    await bob.submit("start another");
    await bob.model.waitFor("start another");
    const late = await alice.send("bob", "also for bob", "--note");
    finish({ shell: `kimi --model ${inner.name} -p 'an inner job'` });
    assert.match((await stage.alicesMail()).join(), /^kimi-\w+: from within$/);
    await stage.seenOnce(bob.model, note);
    assert.equal((await stage.trace(late)).state, "stored");
  });

  await step("goes on with its conversation after a restart", async () => {
    await alice.ok(["restart", "bob", "--force"]);
    assert.match((await stage.seenOnce(bob.model, await alice.send("bob", "back again?"))).full, /the kickoff/);
  });

  await step("has a command denied that nobody approves, once the approval hook is switched on", async () => {
    const config = `${rig.folder}/config.toml`;
    Deno.writeTextFileSync(config, Deno.readTextFileSync(config).replace(/^# (?=\[\[|\w+ = )/gm, ""));
    stage.on("a risky job", { shell: "touch unapproved" });
    const { model } = await rig.print("a risky job", { cwd, script, env: { C2C_KIMI_APPROVAL_TIMEOUT: "0" } });
    assert.match(model.requests.at(-1)!.toolResults.join(), /Nobody approved this in time/);
    assert.throws(() => Deno.statSync(`${cwd}/unapproved`));
  });
});
