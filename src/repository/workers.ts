import { type Worker, workersOf } from "../coordination/workers.ts";
import type { Context } from "../identity/context.ts";
import { livenessOf } from "../identity/liveness.ts";

export type { Worker };

/** A broker's running agents, and those of its ended jobs whose worktrees are still there. It may run `ps`. */
export function workersIn(context: Context, brokerId: number): Worker[] {
  return workersOf(context.store, brokerId, (peer) => livenessOf(context, peer, { quick: true }) !== "dead");
}
