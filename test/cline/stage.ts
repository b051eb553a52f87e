import { Conversation } from "../attach/waking.ts";
import { ClineRig } from "../rig/cline.ts";
import { needs } from "../rig/needs.ts";
import type { RigOptions } from "../rig/rig.ts";
import { Peer } from "../support/peer.ts";
import type { World } from "../support/world.ts";

/** The options of a test that runs the real Cline. */
export const NEEDS = needs("cline", "tmux", "git", "ps");

/** A repository in which ann runs, and a function that starts a Cline there and waits until it has joined. */
export async function setUp(world: World) {
  const cwd = await world.repo(), ann = await Peer.register(world, "ann", { cwd }), rig = new ClineRig(world);
  await ann.ok(["install", "cline"]);
  const start = async (options: RigOptions = {}) => Conversation.with(world, ann, await rig.start({ cwd, ...options }));
  return { cwd, ann, rig, start };
}

/** Types a prompt, and waits until its turn is over. */
export async function prompt(talk: Conversation, text: string) {
  await talk.agent.submit(text);
  const request = await talk.agent.model.waitFor(text);
  await talk.untilIdle();
  return request;
}
