import { outputOf } from "../platform/run_program.ts";
import { selfCommand } from "../platform/self.ts";
import { peerBySession } from "../store/peers.ts";
import type { ClientIdentity } from "./client_identity.ts";
import type { Context } from "./context.ts";
import { hasReceiver } from "./liveness.ts";

/** The word after `c2c hook CLIENT` that makes it register the client's unreported sessions. */
export const DISCOVER = "--discover";

/** The ids of a client's running sessions that have no receiver, except those that have left the bus. */
export function unreportedSessions(context: Context, client: ClientIdentity): string[] {
  return (client.runningSessions?.(context.env) ?? []).filter((nativeId) => {
    const peer = peerBySession(context.store, nativeId);
    return !peer?.nativeId || (peer.listed && !hasReceiver(context.store, peer));
  });
}

/**
 * Registers the sessions that are running but have fired no hook yet. Asking a client needs the network permission,
 * which this process has revoked, so a child c2c does it. It writes, so call it before a transaction.
 */
export function findUnreported(context: Context): void {
  for (const client of context.clients) {
    if (unreportedSessions(context, client).length === 0) continue;
    // The sessions belong in this store, but each in the broker of its own repository.
    const { storeFolder, stateHome } = context.roots;
    const env = { C2C_MCP_BROKER_ROOT: storeFolder === stateHome ? "" : storeFolder };
    outputOf("/bin/sh", { args: ["-c", 'echo {} | "$@"', "sh", ...selfCommand(), "hook", client.name, DISCOVER], env });
  }
}
