// Takes about 15 s on 0.6 cores.
import assert from "node:assert/strict";
import { step } from "../attach/waking.ts";
import { StdioHost } from "../rig/stdio_host.ts";
import { answerTo, bodiesIn, envelopesIn, HARD_TEXT } from "../support/envelopes.ts";
import { processesOf } from "../support/processes.ts";
import { until, World } from "../support/world.ts";
import { REAL, setUp } from "./stage.ts";

const STREAM = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

Deno.test("Claude Code, held open as an editor or the desktop app holds it", REAL, async (t) => {
  await using world = new World();
  const { repo, rig, tester, rowOf, untilSeen } = await setUp(world);
  Deno.mkdirSync(`${repo}/sub`);
  rig.mergeSettings({ permissions: { allow: ["Bash(cd *)", "Bash(sh nested)"] } });
  const script = ({ fresh }) => {
    const mail = envelopesIn(fresh).at(-1);
    if (mail?.body.startsWith("run: ")) return { shell: mail.body.slice(5) };
    return mail?.body === "report" ? answerTo(mail, HARD_TEXT) : "ok";
  };
  const open = async (entrypoint: string) => {
    const { model, command, env } = await rig.prepare({ cwd: repo, args: STREAM, script });
    const host = new StdioHost(world, command, { cwd: repo, env: { ...env, CLAUDE_CODE_ENTRYPOINT: entrypoint } });
    const idle = () =>
      until(`${entrypoint} to be idle`, async () => {
        const row = await rowOf(host.child.pid);
        return row?.activity === "idle" && row.wake.expected && row;
      });
    const { alias } = await idle();
    const wake = async (text: string) => {
      await untilSeen(await tester.send(alias, text));
      await idle();
      assert.equal(model.requests.flatMap(({ fresh }) => bodiesIn(fresh)).filter((body) => body === text).length, 1);
    };
    return { host, model, alias, wake, idle };
  };
  const editor = await open("claude-vscode");

  await step(t, "wakes before any prompt, answers unasked, and shows its host the turn", async () => {
    await tester.send(editor.alias, "report");
    await editor.host.waitFor("the turn's result", ({ type }) => type === "result");
    assert.deepEqual(await tester.poll(), [HARD_TEXT]);
    await editor.idle();
  });

  await step(t, "a `claude -p` that it starts comes to an end, and takes none of its mail", async () => {
    const { command, env } = await rig.prepare({ cwd: repo, script: () => "the nested answer" });
    const nested = `ANTHROPIC_BASE_URL=${env.ANTHROPIC_BASE_URL} ${command.join(" ")} -p hello </dev/null`;
    // The second run has only the editor's name, and so calls itself attended.
    Deno.writeTextFileSync(`${repo}/nested`, `${nested}\nenv -u CLAUDECODE -u CLAUDE_CODE_CHILD_SESSION ${nested}\n`);
    await editor.wake("run: sh nested");
    assert.equal(editor.model.requests.at(-1)!.toolResults.join().match(/the nested answer/g)?.length, 2);
    assert.deepEqual((await tester.json(["list"])).map(({ alias }) => alias).sort(), [editor.alias, "tester"].sort());
  });

  await step(t, "wakes after a change of folder, and after /clear", async () => {
    await editor.wake("run: cd sub");
    await editor.wake("after cd");
    const { session_id } = await editor.idle();
    await editor.host.write({ type: "user", message: { role: "user", content: "/clear" } });
    await until("the new conversation", async () => (await editor.idle()).session_id !== session_id);
    await editor.wake("after clear");
  });

  await step(t, "the desktop app's wakes too, and closing leaves Claude Code no hook to wait for", async () => {
    const app = await open("claude-desktop");
    await app.wake("to the app");
    const commands = () => processesOf(world).map(({ command }) => command);
    await until("the hooks to end", () => !commands().some((command) => /hook claude listen/.test(command)));
    for (const { host } of [app, editor]) assert.equal((await host.close()).code, 0);
    await until("the receivers to end", () => !commands().some((command) => /hook claude/.test(command)));
    assert.equal((await tester.send(app.alias, "later")).queued_offline, true);
  });
});
