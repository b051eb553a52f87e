// Takes about 20 s on 1 cores.
import { CopilotRig } from "../rig/copilot.ts";
import { needs } from "../rig/needs.ts";
import { World } from "../support/world.ts";
import { NativeWake } from "../turns/native_wake.ts";

Deno.test("Copilot CLI, with default permissions", needs("copilot", "tmux", "git", "ps"), async (t) => {
  await using world = new World();
  const copilot = await NativeWake.start(t, world, new CopilotRig(world), "copilot");

  await copilot.wakesAndAnswers("alice: are you there?");
  await copilot.takesMailInMidTurn();
  await copilot.waitsAtADialog("Do you want to");
  await copilot.quits(t);
});
