import assert from "node:assert/strict";
import { REAL, Stage } from "../codex/stage.ts";
import { until, World } from "../support/world.ts";

Deno.test("wake-watch reads the real Codex's screen, and wakes it", REAL, async () => {
  await using world = new World();
  const stage = await Stage.set(world);
  const { alice, rig } = stage;
  const codex = await rig.start({ args: ["--no-daemon"] });
  await codex.submit("hello");
  const { alias } = await stage.peer("it to register", (row) => /is woken by/.test(row.wake.reason));
  for (const { pid, command } of stage.receivers()) if (command.includes("--receive")) Deno.kill(pid, "SIGKILL");
  await until("its own receiver to go", () => stage.receivers().length === 0);
  const once = () =>
    alice.json(["deliver", "wake-watch", "--alias", alias, "--once"], { env: { TMUX: `${rig.tmux.socket},1,0` } });
  await codex.type("half a thought");
  await codex.waitFor("half a thought");
  const receipt = await alice.send(alias, "by the pane");

  assert.match((await once()).reason, /a draft/);
  await codex.press("C-u");
  await until("the draft to go", async () => await codex.draft() !== "half a thought");
  assert.deepEqual(await once(), { typed: true });

  assert.match((await stage.seenOnce(receipt)).fresh, /c2c mail is waiting/);
});
