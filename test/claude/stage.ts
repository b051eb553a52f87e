import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import type { RigOptions } from "../rig/rig.ts";
import { Peer } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";

export const REAL = needs("claude", "tmux", "git", "ps");

/** A repository, Claude Code with c2c installed, and a plain peer that writes to it. */
export async function setUp(world: World) {
  const repo = await world.repo();
  const rig = new ClaudeRig(world);
  const tester = await Peer.register(world, "tester", { cwd: repo });
  await tester.ok(["install", "claude"]);
  const rowOf = async (pid: number) => (await tester.json(["list", "--all"])).find((row) => row.pid === pid);
  const start = async (options: RigOptions = {}) => {
    const session = await rig.start({ cwd: repo, ...options });
    const row = await until("its receiver", async () => {
      const row = await rowOf(session.pid);
      return row?.wake.expected && row;
    });
    return Object.assign(session, { alias: row.alias as string, sessionId: row.session_id as string });
  };
  const stateOf = async (receipt) => (await tester.json(["trace", receipt.message_id])).copies[0].state;
  const untilSeen = (receipt) => until("the mail to be settled", async () => await stateOf(receipt) === "seen");
  return { repo, rig, tester, start, rowOf, stateOf, untilSeen };
}
