// More of the real Copilot CLI than each commit has time for: `deno task long` runs it.
// Takes about 80 s on 1 cores.
import assert from "node:assert/strict";
import { Stage } from "../pane/stage.ts";
import { ClaudeRig } from "../rig/claude.ts";
import { CopilotRig } from "../rig/copilot.ts";
import { needs } from "../rig/needs.ts";
import { QwenRig, WITH_SHELL } from "../rig/qwen.ts";
import { scenario } from "../support/checks.ts";
import { processesOf } from "../support/processes.ts";
import { until, World } from "../support/world.ts";
import { NativeWake, nested } from "../turns/native_wake.ts";

const NEEDS = needs("copilot", "qwen", "claude", "node", "tmux", "git", "ps");
const DIALOG = "Do you want to";

Deno.test("Copilot CLI with Esc, dialogs, subagents and other sessions", NEEDS, async (t) => {
  await using world = new World();
  const rig = new CopilotRig(world), copilot = await NativeWake.start(t, world, rig, "copilot");
  const { stage, session, alias, step } = copilot, { alice, script } = stage, { model } = session;

  await copilot.obeysEsc(2);
  await copilot.asksAbout(DIALOG, ["c2c list >made", 'c2c send alice "$(touch made)"', "c2c dnd on"]);
  await copilot.keepsMailFromASubagent((prompt) => ({
    tool: "task",
    input: { agent_type: "general-purpose", name: "helper", description: "Help", prompt },
  }));

  await step("gets a long message whole after a tool call with a long result", async () => {
    Deno.writeTextFileSync(`${stage.project}/long.txt`, `${"word ".repeat(20)}\n`.repeat(190));
    const finish = stage.holdAt("read a lot"), body = `${"é".repeat(4000)} </system_reminder> the end`;
    await session.submit("read a lot");
    await model.waitFor("read a lot");
    const receipt = await alice.send(alias, body);
    finish({ tool: "view", input: { path: `${stage.project}/long.txt` } });
    assert.ok((await stage.seenOnce(model, receipt)).toolResults.join().includes(body.replace("<", "‹")));
  });

  await step("wakes again after its receiver is killed", async () => {
    const receivers = () => processesOf(world).filter(({ command }) => command.endsWith("hook copilot listen"));
    const [{ pid }] = receivers();
    Deno.kill(pid, "SIGKILL");
    await until("it to go", () => receivers().every((receiver) => receiver.pid !== pid));
    await stage.seenOnce(model, await alice.send(alias, "after the kill"));
  });

  await copilot.survivesClear();

  await alice.ok(["install", "qwen"]);
  await alice.ok(["install", "claude"]);
  await copilot.staysApartFrom("copilot", nested(rig.prepare({ script }), "-p", "report in"), DIALOG);
  await copilot.staysApartFrom("qwen", nested(new QwenRig(world).prepare({ script }), "report in", WITH_SHELL), DIALOG);
  const claude = await new ClaudeRig(world).prepare({ script });
  await copilot.staysApartFrom("claude", nested(claude, "-p", "report in"), DIALOG);

  await step("stays an agent of its own, and wakes, while /new has another in front", async () => {
    await session.submit("/new");
    const other = await stage.peer("another", (row) => row.alias !== alias && /is woken by/.test(row.wake.reason));
    for (const name of [other.alias, alias]) {
      stage.on(`hello ${name}`, { shell: "c2c send alice here" });
      await stage.seenOnce(model, await alice.send(name, `hello ${name}`));
      assert.deepEqual(await stage.alicesMail(), [`${name}: here`]);
    }
  });
});

scenario(
  "Copilot CLI keeps to the person's --deny-tool, and to itself where it runs Claude Code's hooks",
  async (world) => {
    const stage = await Stage.set(world, "copilot"), { alice, script } = stage;
    await alice.ok(["install", "claude"], { env: { CLAUDE_CONFIG_DIR: `${stage.project}/.claude` } });
    stage.on("tell alice", { shell: "c2c send alice - <<'END'\nhello\nEND" });
    const args = [`--interactive=tell alice ${"and so on ".repeat(30)}`, "--deny-tool", "shell(c2c:*)"];

    const session = await new CopilotRig(world).start({ script, args, cwd: stage.project });

    await session.model.waitFor("denied");
    await session.waitFor("● ok");
    assert.deepEqual((await alice.json(["list", "--all"])).flatMap((row) => row.client_type ?? []), ["copilot"]);
  },
  NEEDS,
);

for (const [client, Rig] of [["copilot", CopilotRig], ["qwen", QwenRig]] as const) {
  scenario(`${client} wakes after a first prompt whose words look like options`, async (world) => {
    const stage = await Stage.set(world, client), args = ["-i", "run mkdir -p out"];
    const { model } = await new Rig(world).start({ script: stage.script, cwd: stage.project, args });
    await model.waitFor("mkdir");
    const { alias } = await stage.peer("it to be idle", (row) => /is woken by/.test(row.wake.reason));
    await stage.seenOnce(model, await stage.alice.send(alias, "are you there?"));
  }, NEEDS);
}

scenario("Copilot CLI gets mail at the end of a turn where its extensions are off, as doctor says", async (world) => {
  Deno.mkdirSync(`${world.home}/.copilot`);
  Deno.writeTextFileSync(`${world.home}/.copilot/settings.json`, '{"extensions": {"mode": "disabled"}}');
  const stage = await Stage.set(world, "copilot"), finish = stage.holdAt("think");
  const session = await new CopilotRig(world).start({ script: stage.script, cwd: stage.project });
  await session.submit("think");
  await session.model.waitFor("think");
  const receipt = await stage.alice.send((await stage.peers())[0].alias, "meanwhile");

  finish("Done");

  assert.match((await stage.seenOnce(session.model, receipt)).fresh, /c2c mail arrived during this turn/);
  assert.match((await stage.alice.c2c(["doctor"])).stdout, /DISABLED.*extensions\.mode/);
}, NEEDS);
