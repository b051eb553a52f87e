import assert from "node:assert/strict";
import { REAL, Stage } from "../codex/stage.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { until } from "../support/world.ts";

scenario("--rearm gives a deaf Codex a new receiver, which delivers what was waiting", async (world) => {
  const stage = await Stage.set(world), { alice, rig } = stage;
  await rig.start();
  const { alias } = await stage.peer("its receiver", (row) => row.wake.expected);
  for (const { pid, command } of stage.receivers()) if (command.includes("--receive")) Deno.kill(pid, "SIGKILL");
  await until("the receiver to end", () => stage.receivers().length === 0);
  const receipt = await alice.send(alias, "anybody there?");
  const sick = await alice.c2c(["doctor", "hooks"], { env: rig.env });
  assert.match(sick.stdout, new RegExp(`^DEAF +${alias} has 1 unread`, "m"));

  const report = await alice.json(["doctor", "hooks", "--rearm"], { env: rig.env });

  assertShape(report, { ok: true, fixed: [`${alias} had no receiver`] });
  await stage.seenOnce(receipt);
  await stage.idle(alias);
  assertShape(await alice.json(["ping", alias]), { ok: true });
}, REAL);
