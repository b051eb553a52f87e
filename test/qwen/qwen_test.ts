// Takes about 30 s on 1 cores.
import { needs } from "../rig/needs.ts";
import { QwenRig } from "../rig/qwen.ts";
import { World } from "../support/world.ts";
import { NativeWake } from "../turns/native_wake.ts";

Deno.test("Qwen Code, with default permissions", needs("qwen", "node", "tmux", "git", "ps"), async (t) => {
  await using world = new World();
  const qwen = await NativeWake.start(t, world, new QwenRig(world), "qwen");

  await qwen.wakesAndAnswers("> c2c mail");
  await qwen.takesMailInMidTurn();
  await qwen.survivesClear();
  await qwen.quits(t);
});
