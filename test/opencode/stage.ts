import { needs } from "../rig/needs.ts";
import { OpenCodeRig } from "../rig/opencode.ts";
import { Peer } from "../support/peer.ts";
import type { World } from "../support/world.ts";

/** The options of a test that runs the real OpenCode. */
export const NEEDS = needs("opencode", "tmux");

/** A repository in which ann runs, with the plugin installed once for each list of options. */
export async function setUp(world: World, ...installs: string[][]) {
  const cwd = await world.repo();
  const ann = await Peer.register(world, "ann", { cwd });
  for (const flags of installs) await ann.ok(["install", "opencode", ...flags]);
  return { cwd, ann, rig: new OpenCodeRig(world) };
}
