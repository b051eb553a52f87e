// A plain process that runs the installed hooks as Cursor documents stands in for it.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { put, snapshot } from "../attach/files.ts";
import { needs } from "../rig/needs.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { answerTo, bodiesIn, envelopesIn, HARD_TEXT } from "../support/envelopes.ts";
import { Host } from "../support/host.ts";
import { type Json, Peer } from "../support/peer.ts";
import type { World } from "../support/world.ts";

async function stage(world: World, program: string) {
  const cwd = await world.repo(), ann = await Peer.register(world, "ann", { cwd });
  await ann.ok(["install", "cursor"]);
  const cursor = await Host.start(world, program, { cwd });
  const feed = (command: string, payload: object) =>
    cursor.run(["sh", "-c", 'exec sh -c "$0" <<END\n$PAYLOAD\nEND', command], {
      cwd: `${world.home}/.cursor`,
      env: { PAYLOAD: JSON.stringify({ ...payload, cursor_version: "3.1", workspace_roots: [cwd] }) },
    });
  const fire = async (conversation_id: string, hook_event_name: string, fields = {}): Promise<Json> => {
    const [{ command }] = JSON.parse(Deno.readTextFileSync(`${world.home}/.cursor/hooks.json`)).hooks[hook_event_name];
    const { code, stdout, stderr } = await feed(command, { conversation_id, hook_event_name, ...fields });
    assert.deepEqual([code, stderr], [0, ""]);
    return JSON.parse(stdout || "{}");
  };
  const start = async (id: string) => /You are "(.*?)"/.exec((await fire(id, "sessionStart")).additional_context)![1];
  return { cwd, ann, cursor, feed, fire, start };
}

scenario(
  "a chat in Cursor's editor gets mail after a tool and as its turn ends, and answers unasked",
  async (world) => {
    const { cwd, ann, cursor, feed, fire, start } = await stage(world, "Cursor");
    const [alias, other] = [await start("one"), await start("two")];
    assert.notEqual(alias, other);
    const stateOf = async ({ message_id }: Json) => (await ann.json(["trace", message_id])).copies[0].state;

    const first = await ann.send(alias, "while idle");
    assertShape(first.wake, { expected: false });
    assert.deepEqual(await fire("one", "beforeSubmitPrompt", { prompt: "work" }), { continue: true });
    assert.deepEqual([await fire("two", "postToolUse"), await fire("subagent", "postToolUse")], [{}, {}]);
    const [envelope] = envelopesIn((await fire("one", "postToolUse")).additional_context);
    assert.equal(envelope.body, "while idle");
    await fire("one", "stop", { status: "error" });
    assert.equal(await stateOf(first), "stored");

    await fire("one", "beforeSubmitPrompt", { prompt: "again" });
    const { followup_message: prompt } = await fire("one", "stop", { status: "completed" });
    assert.deepEqual(bodiesIn(prompt), ["while idle"]);
    await fire("one", "beforeSubmitPrompt", { prompt });
    const { shell: command } = answerTo(envelope, HARD_TEXT) as { shell: string };
    assert.deepEqual(await fire("one", "beforeShellExecution", { command }), { permission: "allow" });
    await cursor.run(["sh", "-c", command], { env: { CURSOR_AGENT: "1", CURSOR_CONVERSATION_ID: "one" } });
    assertShape(await ann.json(["poll-inbox"]), [{ from_alias: alias, content: HARD_TEXT }]);
    assert.ok(!existsSync(`${cwd}/made`));
    assert.deepEqual(await fire("one", "stop", { status: "completed" }), {});
    assert.match(await stateOf(first), /seen|answered/);

    for (const command of ["c2c dnd on", "c2c list > file"]) {
      assert.deepEqual(await fire("one", "beforeShellExecution", { command }), {});
    }
    await feed("c2c hook claude", { hook_event_name: "SessionStart", session_id: "one", conversation_id: "one", cwd });
    assert.deepEqual(aliases(await ann.json(["list", "--all"])).sort(), ["ann", alias, other].sort());
  },
  needs("git", "ps"),
);

scenario("Cursor's CLI is one agent for its hooks and its shells, in a new conversation too", async (world) => {
  const { ann, cursor, fire, start } = await stage(world, "cursor-agent");
  const alias = await start("one");
  await fire("one", "sessionEnd");
  assert.equal(await start("two"), alias);
  for (const env of [{}, { CURSOR_CONVERSATION_ID: "two" }, { CURSOR_ASKPASS_SOCKET: "/tmp/cursor-askpass-1.sock" }]) {
    assertShape(await cursor.json(["whoami"], { env: { CURSOR_AGENT: "1", ...env } }), { alias });
  }
  await fire("two", "beforeSubmitPrompt", { prompt: "work" });
  await ann.send(alias, "kept through Esc");
  assert.deepEqual(await fire("two", "stop", { status: "aborted" }), {});
  assertShape(await cursor.json(["poll-inbox"], { env: { CURSOR_AGENT: "1" } }), [{ content: "kept through Esc" }]);
}, needs("git", "ps"));

scenario(
  "install cursor keeps a linked hooks file as it was saved, and doctor names a foreign event",
  async (world) => {
    const user = new Peer(world), folder = `${world.home}/.cursor`;
    put(
      `${folder}/mine.json`,
      '\ufeff{\r\n\t// mine\r\n\t"version": 1,\r\n\t"hooks": {"Stop": [{"command": "say"}]}\r\n}',
    );
    Deno.symlinkSync("mine.json", `${folder}/hooks.json`);
    const before = snapshot(folder);
    await user.ok(["install", "cursor"]);
    assert.match(Deno.readTextFileSync(`${folder}/mine.json`), /\/\/ mine\r\n[^]*"say"[^]*postToolUse/);
    assert.match((await user.c2c(["doctor"])).stdout, /DISABLED.*"Stop"/);
    await user.ok(["uninstall", "cursor"]);
    assert.deepEqual(snapshot(folder), before);

    const path = `${folder}/hooks.json`, own = { afterFileEdit: [{ command: "say" }] };
    Deno.removeSync(path);
    await user.ok(["install", "cursor"]);
    const made = JSON.parse(Deno.readTextFileSync(path));
    put(path, JSON.stringify({ ...made, hooks: { ...made.hooks, ...own } }));
    await user.ok(["uninstall", "cursor"]);
    assert.deepEqual(JSON.parse(Deno.readTextFileSync(path)), { version: 1, hooks: own });
  },
);
