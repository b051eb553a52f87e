// What `kilo_test.ts` cannot afford at each commit: `deno task long` runs it.
// Takes about 150 s on 1 cores.
import assert from "node:assert/strict";
import { assertDiesCleanly, Conversation, step, WAKING } from "../attach/waking.ts";
import { KiloRig } from "../rig/kilo.ts";
import { needs } from "../rig/needs.ts";
import { OpenCodeRig } from "../rig/opencode.ts";
import { aliases, assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { until, World } from "../support/world.ts";
import { put } from "../attach/files.ts";

const NEEDS = needs("kilo", "opencode", "tmux", "git", "ps");

Deno.test("Kilo, with the plugin in both the project and the global folder", NEEDS, async (t) => {
  await using world = new World();
  const cwd = await world.repo(), ann = await Peer.register(world, "ann", { cwd }), rig = new KiloRig(world);
  for (const flags of [[], ["--global"]]) await ann.ok(["install", "kilo", ...flags]);
  // Some steps run a long command.
  const kilo = await rig.start({ cwd, env: { KILO_PERMISSION: JSON.stringify({ bash: { "*": "allow" } }) } });
  const talk = await Conversation.with(world, ann, kilo);
  talk.blockingMs = 0;

  for (const [name, body] of Object.entries(WAKING)) await step(t, name, () => body(talk));
  await step(t, "is told of its open asks after a compaction", async () => {
    await talk.asAgent("ask", "ann", "an ask from before");
    await kilo.submit("/compact");
    // Nothing on its screen shows that a compaction is over.
    await until("the reminder", async () => (await talk.row()).unread > 0);
    await kilo.submit("after the compaction");
    await kilo.model.waitFor("You are waiting on 1 ask");
    await talk.untilIdle();
  });
  await step(t, "is the same agent after /new", async () => {
    await kilo.submit("/new");
    await kilo.waitFor("Ask anything");
    assert.doesNotMatch((await talk.wake("in the new one")).full, /first question/);
    assert.deepEqual(aliases(await ann.json(["list", "--all"])), ["ann", talk.alias]);
  });
  await step(t, "shows as dead after kill -9, and comes back for its mail with -c", async () => {
    await assertDiesCleanly(talk);
    await talk.send("while it was away");
    await (await rig.start({ cwd, args: ["-c"] })).model.waitFor("while it was away");
  });
});

scenario(
  "Kilo and OpenCode are told apart though they share a folder, and a user's rule outranks c2c's",
  async (world) => {
    const cwd = await world.repo(), ann = await Peer.register(world, "ann", { cwd });
    await ann.ok(["install", "kilo"]);
    Deno.symlinkSync(".kilo", `${cwd}/.opencode`);
    put(`${world.home}/.config/kilo/kilo.json`, JSON.stringify({ permission: { bash: { "c2c send-all *": "deny" } } }));
    const kilo = await Conversation.with(world, ann, await new KiloRig(world).start({ cwd }));
    // As if Kilo's model had started it.
    const env = { KILO: "1", KILO_PID: String(kilo.agent.pid), C2C_KILO_SESSION_ID: (await kilo.row()).session_id };
    const opencode = await Conversation.with(world, ann, await new OpenCodeRig(world).start({ cwd, env }));

    for (const [client_type, talk] of Object.entries({ kilo, opencode })) {
      talk.on("who are you", () => ({ shell: "c2c send ann me" }));
      await talk.wake("who are you");
      assertShape(await talk.row(), { client_type });
      assertShape(await ann.json(["poll-inbox"]), [{ from_alias: talk.alias }]);
    }
    kilo.on("make a list", () => ({ shell: "c2c list > listed" }));
    await kilo.send("make a list");
    await kilo.agent.waitFor("Permission required");
    await kilo.untilActivity("waiting_for_approval");
    await kilo.agent.press("Enter");
    await kilo.untilIdle();
    kilo.on("tell all", () => ({ shell: "c2c send-all hello" }));
    await kilo.wake("tell all");
    assert.deepEqual(await ann.poll(), []);
  },
  NEEDS,
);
