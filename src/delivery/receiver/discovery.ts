import type { Context } from "../../identity/context.ts";
import { hasReceiver } from "../../identity/liveness.ts";
import { unreportedSessions } from "../../identity/unreported.ts";
import type { Peer } from "../../store/peers.ts";
import { waitUntil } from "../../util/wait.ts";
import { ensureRegistered } from "../arrival.ts";
import type { Client, HookAdapter } from "../client.ts";
import { startReceiver } from "./detached.ts";

const RECEIVER_TIMEOUT_MS = 5000;

/** Registers a client's unreported sessions, and starts their receivers. Gives an exit code. */
export async function discover(
  context: Context,
  { client, adapter }: { client: Client; adapter: HookAdapter },
): Promise<number> {
  const peers: Peer[] = [];
  for (const session of await adapter.discover?.(context, unreportedSessions(context, client)) ?? []) {
    const peer = ensureRegistered(context, client, { ...session, isStarting: true });
    if (!peer) continue;
    await using _receiver = startReceiver(client, peer);
    peers.push(peer);
  }
  // The caller is about to say whether they will wake.
  const areWatched = (): boolean => peers.every((peer) => hasReceiver(context.store, peer));
  await waitUntil(areWatched, { timeoutMs: RECEIVER_TIMEOUT_MS, everyMs: 10 });
  return 0;
}
