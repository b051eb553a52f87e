// Takes about 35 s on 0.3 cores.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { CLIENTS } from "../../src/clients/mod.ts";
import { scenario } from "../support/checks.ts";
import { Host } from "../support/host.ts";
import { Peer } from "../support/peer.ts";
import { C2C } from "../support/world.ts";
import { linesOf, mutationsOf, samples, SIGN_OF_A_BUG } from "./values.ts";

const EVENTS = [
  ...["SessionStart", "UserPromptSubmit", "BeforeAgent", "PreInvocation", "PostToolUse", "PostToolBatch", "AfterTool"],
  ...["Stop", "AfterAgent", "StopFailure", "Interrupt", "Notification", "SessionEnd"],
  ...["userPromptSubmitted", "permissionRequest", "postToolUse", "errorOccurred", "agentStop", "sessionEnd"],
];

/** Every field that any client's hook reads. */
function payload(event: string, cwd: string) {
  return {
    ...{
      hook_event_name: event,
      session_id: "s1",
      sessionId: "s1",
      conversationId: "s1",
      conversation_id: "s1",
      workspace_roots: [cwd],
      cwd,
      workspacePaths: [cwd],
      source: "startup",
    },
    ...{ prompt: "hello", lastUserInput: "hello", transcript_path: `${cwd}/transcript`, turn_id: "t", prompt_id: "p" },
    ...{ promptId: "p", reason: "other", last_assistant_message: "done", notificationType: "idle", is_steer: false },
  };
}

const HOOKED = CLIENTS.filter(({ hooks }) => hooks);

Deno.test("no payload makes a client's adapter throw", async () => {
  // At a start an adapter may wait a moment for its client, so those are left to the test below.
  const payloads = await samples(
    fc.oneof(...EVENTS.slice(1).map((event) => mutationsOf(payload(event, "/project")))),
    4000,
  );
  for (const client of HOOKED) {
    const adapter = await client.hooks!();
    let understood = 0;
    for (const [at, value] of payloads.entries()) {
      const call = { args: at % 2 ? [] : [EVENTS[at % EVENTS.length]], payload: { ...value }, env: () => undefined };
      try {
        if (adapter.read(call)) understood++;
      } catch (error) {
        assert.match(error.message, /os error|NUL byte/); // Its transcript cannot be opened, which the hook reports.
      }
      const reply = adapter.reply(call, { text: 'a "message"\n' });
      assert.ok(reply === undefined || typeof reply === "string");
    }
    assert.ok(understood > 100, client.name);
  }
});

scenario("whatever a hook is given, it exits 0 with no bug's error, and the mail is kept", async (world) => {
  const ann = await Peer.register(world, "ann");
  await ann.ok(["config", "set", "captureTurns", "true", "--global"]);
  for (const { name, processNames } of HOOKED) {
    const host = await Host.start(world, processNames[0]!);
    const hook = (event: string, text: string) => {
      Deno.writeTextFileSync(`${world.dir}/payload`, text);
      return host.run(["sh", "-c", 'exec "$@" <"$0"', `${world.dir}/payload`, C2C, "hook", name, event]);
    };
    const valid = (event: string) => ({
      ...payload(event, world.home),
      session_id: name,
      sessionId: name,
      conversationId: name,
    });
    await hook(name === "copilot" ? "sessionStart" : "SessionStart", JSON.stringify(valid("SessionStart")));
    const { message_id } = await ann.json(["send", "--session", name === "cursor" ? "cursor-s1" : name, "still here"]);
    const cases = fc.constantFrom(...EVENTS).chain((event) =>
      fc.tuple(fc.constant(event), linesOf(mutationsOf(valid(event))))
    );
    let wasShown = false;
    for (const [event, text] of await samples(cases, 20)) {
      const { code, stdout, stderr } = await hook(event, text);
      wasShown ||= (stdout + stderr).includes("still here");
      assert.equal(code, 0, `${name}: ${text.slice(0, 500)}`);
      assert.doesNotMatch(stderr, SIGN_OF_A_BUG, `${name}: ${stderr} for ${text.slice(0, 500)}`);
    }
    const [{ state }] = (await ann.json(["trace", message_id])).copies;
    assert.ok(wasShown || state === "stored", `${name}: the mail is ${state}, and no hook printed it`);
    await host.quit();
  }
});
