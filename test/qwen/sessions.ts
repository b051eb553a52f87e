// More of the real Qwen Code than each commit has time for: `deno task long` runs it.
// Takes about 150 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { put } from "../attach/files.ts";
import { CopilotRig } from "../rig/copilot.ts";
import { GeminiRig } from "../rig/gemini.ts";
import { needs } from "../rig/needs.ts";
import { QwenRig, WITH_SHELL } from "../rig/qwen.ts";
import { endDelay } from "../support/clock.ts";
import { until, World } from "../support/world.ts";
import { NativeWake, nested } from "../turns/native_wake.ts";

const NEEDS = needs("qwen", "copilot", "gemini", "node", "tmux", "git", "ps");
const DIALOG = "allow once";

Deno.test("Qwen Code with Esc, dialogs, failures, subagents and other sessions", NEEDS, async (t) => {
  await using world = new World();
  const rig = new QwenRig(world), qwen = await NativeWake.start(t, world, rig, "qwen", "--with-mcp");
  const { stage, session, alias, step } = qwen, { alice, script } = stage, { model } = session;

  await qwen.obeysEsc();
  await qwen.waitsAtADialog(DIALOG);
  await qwen.asksAbout(DIALOG, ["c2c list >made", 'c2c send alice "$(touch made)"', "PATH=. c2c list"]);
  await qwen.keepsMailFromASubagent((prompt) => ({
    tool: "agent",
    input: { subagent_type: "general-purpose", description: "Help", prompt, run_in_background: false },
  }), DIALOG);

  await step("makes one request for each wake while its provider refuses it", async () => {
    const usual = model.script, before = model.requests.length;
    model.script = () => ({ status: 401 });
    const receipt = await alice.send(alias, "unlucky");
    await until("three attempts", () => model.requests.length >= before + 3);
    await stage.peer("it to fail", (row) => row.failure?.kind === "authentication");
    const [first, , third] = model.requests.slice(before);
    assert.ok(third.at - first.at >= 3000, "c2c pauses for 1 s and then for 2 s");
    model.script = usual;
    endDelay(world, alias);
    await until("it to be settled", async () => (await stage.trace(receipt)).state === "seen");
  });

  await qwen.survivesClear();

  await step("is the same agent to its MCP server", async () => {
    const call = { name: "mcp__c2c__send", arguments: { to_alias: "alice", content: "by MCP" } };
    stage.on("use the tool", { tool: call.name, input: call.arguments });
    await session.submit("use the tool");
    assert.deepEqual(await stage.alicesMail(), [`${alias}: by MCP`]);
  });

  await alice.ok(["install", "copilot"]);
  await alice.ok(["install", "gemini"]);
  await qwen.staysApartFrom("qwen", nested(rig.prepare({ script }), "report in", WITH_SHELL), DIALOG);
  await qwen.staysApartFrom("gemini", nested(new GeminiRig(world).prepare({ script }), "-p", "report in"), DIALOG);
  await qwen.staysApartFrom("copilot", nested(new CopilotRig(world).prepare({ script }), "-p", "report in"), DIALOG);

  await step("wakes alone, with a second terminal open", async () => {
    const second = await rig.start({ cwd: stage.project, script });
    const other = await stage.peer("another", (row) => row.alias !== alias && /is woken by/.test(row.wake.reason));
    await stage.seenOnce(model, await alice.send(alias, "for the first"));
    await stage.seenOnce(second.model, await alice.send(other.alias, "for the second"));
    assert.equal(second.model.requests.length, 1);
  });

  await step("asks about messaging too, where the project's settings say so", async () => {
    put(`${stage.project}/.qwen/settings.json`, JSON.stringify({ permissions: { ask: ["Bash(c2c *)"] } }));
    stage.on("see who runs", { shell: "c2c list" });
    await session.submit("see who runs");
    await stage.peer("it to wait", (row) => row.activity === "waiting_for_approval");
    await session.waitFor(DIALOG);
    await session.press("Enter");
    await stage.idle(alias);
  });

  await qwen.quits(t);
  await until("its input file to go", () => !existsSync(`${world.home}/.qwen/c2c/${session.pid}.jsonl`));
  assert.match(Deno.readTextFileSync(`${world.home}/.qwen/settings.json`), /\{QWEN_CODE_LAUNCHER_PID\}/);
});
