import { isDoNotDisturb } from "../../delivery/policy/due.ts";
import { agentStatus } from "../../delivery/status/status.ts";
import { callerKind, findCaller } from "../../identity/caller.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { agentConflictsIn, conflictsOfAgent } from "../../repository/watcher/agent_conflicts.ts";
import { asksHeldBy } from "../../store/asks.ts";
import { isMachinePaused } from "../../store/brokers.ts";
import { claimsIn } from "../../store/claims.ts";
import { unreadCount } from "../../store/inbox.ts";
import { humanPeer, listedPeers, type Peer } from "../../store/peers.ts";
import * as v from "../../util/schema.ts";
import { type Call, operation } from "../operation.ts";
import { claimFields, conflictRow } from "./overlaps.ts";

/** Whose inbox a caller looks at: its session's or, if it names none, the person's, terminal or not. */
export function inboxViewer(call: Call): Peer | undefined {
  return callerKind(call) === "agent" ? findCaller(call) : humanPeer(call.store);
}

/** What a status bar shows. */
export const statusline = operation({
  name: "statusline",
  description: "Your alias, what waits for you, how many other agents run here, and which of them are in trouble.",
  input: v.object({}),
  run(call) {
    const { store, broker } = call;
    const viewer = inboxViewer(call);
    const running = listedPeers(store, "unended", broker.id).flatMap((peer) => {
      const liveness = livenessOf(call, peer, { quick: true });
      return liveness === "dead" ? [] : [{ peer, ...agentStatus(call, peer, { liveness }) }];
    });
    const aliasesOf = (isMeant: (agent: typeof running[number]) => unknown): string[] =>
      running.filter(isMeant).map(({ peer }) => peer.alias);
    // An agent sees its own conflicts and claims, and the person sees everyone's.
    const isPerson = viewer?.brokerKind === "person", all = agentConflictsIn(call, broker.id);
    const conflicts = isPerson ? all : viewer ? conflictsOfAgent(all, viewer.id) : [];
    return {
      alias: viewer?.listed ? viewer.alias : null,
      unread: viewer ? unreadCount(store, viewer.id) : 0,
      open_asks: viewer ? asksHeldBy(store, viewer.id).length : 0,
      peers: running.filter(({ peer }) => peer.id !== viewer?.id).length,
      failing: aliasesOf(({ activity }) => activity === "failing"),
      waiting_for_approval: aliasesOf(({ activity }) => activity === "waiting_for_approval"),
      // A session that only ever polls has no wake to lose.
      deaf: aliasesOf(({ peer, obstacle }) => obstacle && peer.nativeId !== null),
      conflicts: conflicts.map((conflict) => ({
        aliases: conflict.ours.peers.map(({ alias }) => alias),
        ...conflictRow(conflict),
      })),
      ...claimFields(claimsIn(store, broker.id).filter(({ peerId }) => isPerson || peerId === viewer?.id)),
      dnd: viewer !== undefined && isDoNotDisturb(viewer),
      paused: Boolean(broker.paused) || isMachinePaused(store),
    };
  },
});
