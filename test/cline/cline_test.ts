// Takes about 20 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { editsWithin } from "../../embed/cline/tool_calls.ts";
import { put, snapshot } from "../attach/files.ts";
import { step, WAKING } from "../attach/waking.ts";
import { assertRefused, scenario } from "../support/checks.ts";
import { answerTo, envelopesIn, HARD_TEXT } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import { until, World } from "../support/world.ts";
import { NEEDS, prompt, setUp } from "./stage.ts";

Deno.test("Cline, started plainly with its auto-approval off", NEEDS, async (t) => {
  await using world = new World();
  const { cwd, ann, start } = await setUp(world);
  const talk = await start({ args: ["--auto-approve", "false"] }), { agent: cline } = talk;

  await step(t, "keeps mail for the first prompt, and answers with no dialog as its envelope says", async () => {
    await until("the reason", async () => /first prompt/.test((await talk.row()).wake.reason));
    talk.on("first question", ({ fresh }) => answerTo(envelopesIn(fresh)[0], HARD_TEXT));
    const receipt = await talk.send("first question");
    await prompt(talk, "typed at last");
    await talk.untilSeen(receipt);
    await until("the answer", async () => (await ann.peek()).length > 0);
    assert.deepEqual(await ann.poll(), [HARD_TEXT]);
    assert.ok(!existsSync(`${cwd}/made`));
    await talk.untilIdle();
  });

  await step(t, "leaves a draft untouched", () => WAKING["leaves a draft untouched"]!(talk));

  await step(t, "shows a dialog as such, and its shell is the same agent", async () => {
    talk.on("use the shell", () => ({ shell: "c2c whoami" }));
    await talk.send("use the shell");
    await cline.waitFor("Approve tool call?");
    await talk.untilActivity("waiting_for_approval");
    const receipt = await talk.send("yes, approve it");
    await cline.waitFor("Approve tool call?");
    await cline.press("y");
    assert.ok((await cline.model.waitFor("alias:")).toolResults.join().includes(talk.alias));
    await talk.untilSeen(receipt);
  });
});

scenario(
  "doctor and spawn name a plugin that Cline has switched off, and uninstall leaves the user's",
  async (world) => {
    const folder = `${world.dir}/own`, bin = `${world.dir}/bin`;
    const user = await Peer.register(world, "ann", { env: { CLINE_DIR: folder, PATH: `${bin}:${world.env.PATH}` } });
    put(`${bin}/cline`, "#!/bin/sh\n");
    Deno.chmodSync(`${bin}/cline`, 0o755);
    put(`${folder}/plugins/mine.js`, "");
    const settings = JSON.stringify({ disabledPlugins: [`${folder}/plugins/c2c.ts`] });
    put(`${folder}/data/settings/global-settings.json`, settings);
    const before = snapshot(folder);
    assertRefused(await user.c2c(["spawn", "cline", "Hello"]), /c2c install cline/);
    await user.ok(["install", "cline"]);
    assert.match((await user.c2c(["doctor"])).stdout, /DISABLED.*disabledPlugins/);
    assertRefused(await user.c2c(["spawn", "cline", "Hello"]), /plugin is off/);
    await user.ok(["uninstall", "cline"]);
    assert.deepEqual(snapshot(folder), before);
  },
);

scenario("an edit is within a folder only if every file that it names really is", (world) => {
  const folder = `${world.dir}/linked`, place = { folder, cwd: folder };
  Deno.mkdirSync(`${world.dir}/app`);
  Deno.symlinkSync(`${world.dir}/app`, folder);
  Deno.symlinkSync(world.home, `${folder}/out`);
  Deno.symlinkSync(`${world.home}/missing`, `${folder}/broken`);
  const inside = ["a", "new/b", `${folder}/a`, `${world.dir}/app/a`];
  for (const path of [...inside, "../a", "out/a", "out/../a", "broken", `${world.dir}/apple`]) {
    const patch = `*** Begin Patch\n*** Update File: a\n*** Move to: ${path}\n*** End Patch`;
    for (
      const call of [{ toolName: "editor", input: { path } }, { toolName: "apply_patch", input: { input: patch } }]
    ) {
      assert.equal(editsWithin(call, place), inside.includes(path), path);
    }
  }
  assert.equal(editsWithin({ toolName: "run_commands", input: { commands: ["true"] } }, place), undefined);
  return Promise.resolve();
});
