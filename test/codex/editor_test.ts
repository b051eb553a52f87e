// Takes about 35 s on 0.2 cores.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { step } from "../attach/waking.ts";
import { toolPath } from "../rig/needs.ts";
import { StdioHost } from "../rig/stdio_host.ts";
import { until, World } from "../support/world.ts";
import { REAL, Stage } from "./stage.ts";

// Each wake waits for Codex to look at its queue, which takes up to 10 s.
Deno.test("Codex's app-server, held open as its extension or its app holds it", REAL, async (t) => {
  await using world = new World();
  const stage = await Stage.set(world);
  const { rig, alice, project } = stage;
  // Those hosts bring their own program, which is not on the PATH.
  const [program] = globSync(join(toolPath("codex"), "../../../codex-*/vendor/*/bin/codex"));
  const env = { ...rig.env, PATH: world.env.PATH, CODEX_INTERNAL_ORIGINATOR_OVERRIDE: "Codex Desktop" };
  const host = new StdioHost(world, [program, "app-server"], { cwd: "/", env });
  let serial = 0;
  const request = async (method: string, params: object) => {
    const id = ++serial;
    await host.write({ id, method, params });
    const { result, error } = await host.waitFor(method, (line) => line.id === id && !line.method);
    assert.equal(error, undefined);
    return result;
  };
  await request("initialize", { clientInfo: { name: "codex_vscode", version: "1" } });
  await host.write({ method: "initialized" });
  const prompt = (threadId: string, text: string) =>
    request("turn/start", { threadId, input: [{ type: "text", text }] });
  const open = async () => {
    const { id } = (await request("thread/start", { cwd: project })).thread;
    await prompt(id, "hello");
    const { alias } = await stage.peer("it to register", (row) => row.session_id === id);
    await stage.idle(alias);
    return { id, alias };
  };
  const [first, second] = [await open(), await open()];

  await step(t, "each conversation is an agent, which wakes and answers as itself", async () => {
    assert.notEqual(first.alias, second.alias);
    const woken = alice.send(second.alias, "only for the second").then((receipt) => stage.seenOnce(receipt));
    await stage.answersSafely(first.alias, /c2c reply/);
    assert.equal((await woken).sessionId, second.id);
    await host.waitFor("the turn to be shown", (line) => /c2c mail/.test(JSON.stringify(line.params?.item ?? "")));
  });

  await step(t, "a `codex exec` with the app's variables is a passing run", async () => {
    const { code } = await world.run([program, "exec", "once"], { cwd: project, env });
    assert.equal(code, 0);
    assert.deepEqual((await stage.peers()).map(({ alias }) => alias).sort(), [first.alias, second.alias].sort());
  });

  await step(t, "an archived conversation ends alone, and closing the server ends the rest", async () => {
    await stage.idle(first.alias);
    await request("thread/archive", { threadId: first.id });
    await stage.peer("it to end", (row) => row.alias === first.alias && !row.alive);
    await stage.idle(second.alias);
    assert.equal((await host.close()).code, 0);
    await until("the receivers to end", () => stage.receivers().length === 0);
    assert.equal((await alice.send(second.alias, "later")).queued_offline, true);
  });
});
