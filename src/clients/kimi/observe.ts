import type { TurnEvent } from "../../delivery/turn/events.ts";
import { approvalChange } from "../../delivery/turn/observe.ts";
import type { Context } from "../../identity/context.ts";
import type { Peer } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { isAskingForApproval } from "./approval_dialog.ts";
import { stateOf } from "./state.ts";
import { hasRunningSubagent, logShowsTurn, retryOf, turnEndOf } from "./wire.ts";

/** What Kimi's logs show: the end of a turn, a dialog of any of its agents, or a request that is being retried. */
export function observe(peer: Peer, { store }: Context): TurnEvent[] {
  const end = turnEndOf(store, peer);
  if (end.length > 0) return end;
  const mayBeAsking = isInTurn(peer.turn) || logShowsTurn(peer) || hasRunningSubagent(stateOf(peer).agents);
  const change = approvalChange(peer.turn, mayBeAsking && isAskingForApproval(peer));
  return change.length > 0 ? change : retryOf(peer);
}
