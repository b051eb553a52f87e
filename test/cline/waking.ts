// What `cline_test.ts` cannot afford at each commit: `deno task long` runs it.
// Takes about 150 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { assertDiesCleanly, type Conversation, step, WAKING } from "../attach/waking.ts";
import type { ModelRequest } from "../rig/model.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { processesOf } from "../support/processes.ts";
import { until, World } from "../support/world.ts";
import { NEEDS, prompt, setUp } from "./stage.ts";

const HUB_RECORD = ".cline/data/locks/hub/production.json";

function attached(world: World): number[] {
  return processesOf(world).filter(({ command }) => / attach cline$/.test(command)).map(({ pid }) => pid);
}

async function assertShellIsItsOwn(talk: Conversation, cue: string) {
  talk.on(cue, () => ({ shell: "c2c send ann me" }));
  await talk.wake(cue);
  assertShape(await talk.ann.json(["poll-inbox"]), [{ from_alias: talk.alias }]);
}

async function assertKeepsItsAgent(talk: Conversation) {
  const { agent: cline } = talk;
  for (const mode of ["plan", "act"]) {
    const before = attached(talk.world);
    await cline.press("Tab");
    await until("the plugin to load anew", () => attached(talk.world).some((pid) => !before.includes(pid)));
    await talk.wake(`in ${mode} mode`);
  }
  await cline.submit("/new");
  await cline.waitFor("What can I do for you?");
  const receipt = await talk.send("between conversations");
  await until("the old session to go", async () => !(await talk.row()).wake.expected);
  assert.deepEqual(cline.model.requestsWith("between conversations"), []);
  const { full } = await prompt(talk, "a second conversation");
  assert.ok(full.includes(`You are "${talk.alias}"`) && !full.includes("c2c mail"));
  await talk.untilSeen(receipt);
  await assertShellIsItsOwn(talk, "after /new");
}

/** Does what Esc does, at a moment that no key press can be timed for. */
async function abortInHub(talk: Conversation) {
  const { url, authToken } = JSON.parse(Deno.readTextFileSync(`${talk.world.home}/${HUB_RECORD}`));
  const sessionId = (await talk.row()).session_id.replace("cline-", "");
  const socket = new WebSocket(url, [`cline-hub-auth.${authToken}`]);
  const envelope = { version: "v1", command: "run.abort", requestId: "abort", sessionId };
  socket.onopen = () => socket.send(JSON.stringify({ kind: "command", envelope }));
  socket.onmessage = () => socket.close();
  await new Promise((resolve) => socket.onclose = resolve);
}

Deno.test("Cline, in its own process and then in the hub", NEEDS, async (t) => {
  await using world = new World();
  const { ann, start } = await setUp(world);
  const talk = await start();
  talk.blockingMs = 0;
  await prompt(talk, "a first prompt");

  // The first step is of a wake on the home screen.
  for (const [name, body] of Object.entries(WAKING).slice(1)) await step(t, name, () => body(talk));

  await step(t, "gives a subagent none of the mail", async () => {
    talk.on("delegate this", () => ({ tool: "spawn_agent", input: { systemPrompt: "Help", task: "the small task" } }));
    talk.on("the small task", async () => {
      await talk.send("for the parent");
      return { tool: "c2c_more", input: { name: "poll_inbox" } };
    });
    await talk.agent.submit("delegate this");
    assert.match((await talk.agent.model.waitFor("for the parent")).full, /delegate this/);
    await talk.untilIdle();
  });
  await step(t, "gives a teammate none of the mail", async () => {
    const sent = Promise.withResolvers<void>(), { model } = talk.agent, rest = model.script;
    const isLeads = ({ full }: ModelRequest) => full.includes("form a team");
    model.script = async (request) => {
      if (isLeads(request)) return rest(request);
      await sent.promise;
      return request.toolResults.length > 0 ? "done" : { shell: "true" };
    };
    talk.on("form a team", () => [
      { tool: "team_spawn_teammate", input: { agentId: "mate", rolePrompt: "Help" } },
      { tool: "team_run_task", input: { agentId: "mate", task: "a task", runMode: "async" } },
    ]);
    await talk.agent.submit("form a team");
    await until(
      "the teammate",
      () => model.requests.some((request) => request.fresh.includes("a task") && !isLeads(request)),
    );
    const receipt = await talk.send("for the lead");
    sent.resolve();
    await model.waitFor("teammate async run updates");
    await talk.untilSeen(receipt);
    assert.deepEqual(model.requestsWith("for the lead").map(isLeads), [true]);
    await talk.wake("after the team");
    model.script = rest;
  });
  await step(t, "keeps its agent through a change of mode and /new", () => assertKeepsItsAgent(talk));

  await until("the hub", () => existsSync(`${world.home}/${HUB_RECORD}`));
  const second = await start({ args: ["--auto-approve", "true"] });
  await prompt(second, "the second one");
  const third = await start();
  await prompt(third, "the third one");

  await step(t, "tells apart the shells of sessions that share the hub", async () => {
    assert.deepEqual([await second.attachPids(), await third.attachPids()], [[], []]);
    for (const each of [talk, second, third]) await assertShellIsItsOwn(each, "who are you");
  });
  await step(t, "keeps its agent in the hub too", async () => {
    await assertKeepsItsAgent(third);
    assert.deepEqual(
      aliases(await ann.json(["list", "--all"])).sort(),
      ["ann", talk.alias, second.alias, third.alias].sort(),
    );
  });
  await step(t, "wakes in the hub after an abort that came too late for its run", async () => {
    await abortInHub(second);
    await second.wake("after the abort");
    await second.wake("and once more");
  });
  await step(t, "shows as dead after kill -9, though the hub keeps its session, and comes back with --id", async () => {
    const { session_id } = await second.row();
    await second.agent.kill();
    await until("it to show as dead", async () => (await second.row()).alive === false);
    await second.send("while it was away");
    await until(
      "its c2c to leave",
      () => attached(world).length === 2,
    );
    assert.deepEqual(second.agent.model.requestsWith("while it was away"), []);
    const resumed = await start({ args: ["--id", session_id.replace("cline-", "")] });
    assert.equal(resumed.alias, second.alias);
    assert.match((await resumed.agent.model.waitFor("while it was away")).full, /the second one/);
    await assertDiesCleanly(talk);
  });
});

scenario(
  "Cline wakes after it would have unloaded an idle plugin, and its model pays nothing for that",
  async (world) => {
    const talk = await (await setUp(world)).start({ env: { CLINE_PLUGIN_IDLE_TIMEOUT_MS: "8000" } });
    await prompt(talk, "a first prompt");
    await talk.agent.waitFor(/(still listening[^]*){3}/);
    assert.equal(talk.agent.model.requests.length, 1);
    assert.doesNotMatch((await talk.wake("much later")).full, /still listening/);
  },
  NEEDS,
);

scenario("Cline gets its mail after it has ended a plugin that was too slow", async (world) => {
  const talk = await (await setUp(world)).start();
  await prompt(talk, "a first prompt");
  const path = `${world.home}/.cline/c2c/cline/delivery.ts`, stall = `${world.dir}/stall`;
  const blocking = `if (fs.existsSync("${stall}")) { fs.rmSync("${stall}"); Bun.sleepSync(4000); }`;
  const text = Deno.readTextFileSync(path).replace("beforeTool(): void {", `$& ${blocking}`);
  Deno.writeTextFileSync(path, `import fs from "node:fs";\n${text}`);
  await talk.agent.press("Tab"); // A change of mode loads the plugin anew.
  await talk.agent.waitFor("● Plan");
  await talk.wake("with the slow plugin");
  Deno.writeTextFileSync(stall, "");
  talk.on("be slow", () => ({ tool: "read_files", input: { files: [{ path }] } }));
  await talk.wake("be slow");
  assert.ok(!existsSync(stall));
  await talk.wake("after the stall");
}, NEEDS);

scenario("a Cline that is given a prompt can write, and leaves no peer behind", async (world) => {
  const { cwd, ann, rig } = await setUp(world);
  const script = ({ toolResults }) => toolResults.length > 0 ? "done" : { shell: "c2c send ann 'in passing'" };
  const { command, env } = rig.prepare({ cwd, script, args: ["--act", "report now"] });
  await (await rig.tmux.open(command, { cwd, env })).waitForExit();
  assert.deepEqual(await ann.poll(), ["in passing"]);
  assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann"]);
}, NEEDS);
