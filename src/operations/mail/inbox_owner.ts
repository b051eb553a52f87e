import { importIfUnknown, requirePeerNamed } from "../../identity/addressing.ts";
import { findCaller, requireSessionId } from "../../identity/caller.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { heldByAgent, release } from "../../store/inbox.ts";
import type { Peer } from "../../store/peers.ts";
import { BadCombination } from "../../util/errors.ts";
import { parseSessionId } from "../../util/names.ts";
import type { Call } from "../operation.ts";

/** Names an inbox other than the caller's own. */
export interface InboxChoice {
  sessionId?: string;
  alias?: string;
}

/** The call as the owner of the chosen inbox would make it. Only the command line may choose. */
export function asOwner(call: Call, { sessionId, alias }: InboxChoice): Call {
  if (sessionId !== undefined && alias !== undefined) {
    throw new BadCombination("Give --session-id or --alias, and not both");
  }
  if (sessionId !== undefined) return call.fork({ sessionId: parseSessionId(sessionId), isProxy: true });
  if (alias === undefined) return call;
  const brokerId = call.broker.id;
  importIfUnknown(call, alias);
  return call.fork({ peerId: requirePeerNamed(call, alias, [brokerId]).id });
}

/** The caller's peer; `undefined` for a session that has no inbox yet, which is as good as an empty one. */
export function inboxOwner(call: Call): Peer | undefined {
  const peer = findCaller(call);
  if (!peer) requireSessionId(call);
  return peer;
}

/**
 * Frees what a dead agent still holds. It may run `ps`, so it comes before a command loses the right to run programs.
 */
export function reclaimFromDeadAgent(call: Call): void {
  const peer = inboxOwner(call);
  const held = peer ? heldByAgent(call.store, peer.id) : [];
  if (held.length > 0 && livenessOf(call, peer!) === "dead") release(call.store, held);
}
