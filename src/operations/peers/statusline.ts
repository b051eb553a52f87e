import { isDoNotDisturb } from "../../delivery/policy/due.ts";
import { findCaller } from "../../identity/caller.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { asksHeldBy } from "../../store/asks.ts";
import { unreadCount } from "../../store/inbox.ts";
import { humanPeer, listedPeers, type Peer } from "../../store/peers.ts";
import * as v from "../../util/schema.ts";
import { type Call, operation } from "../operation.ts";

/** Whose inbox a caller looks at: its session's or, if it names none, the person's, terminal or not. */
export function inboxViewer(call: Call): Peer | undefined {
  return call.statedSessionId || call.shellClient ? findCaller(call) : humanPeer(call.store);
}

/** What a status bar shows. */
export const statusline = operation({
  name: "statusline",
  description: "Your alias, what waits for you, and how many other agents run here.",
  input: v.object({}),
  run(call) {
    const { store, broker } = call;
    const viewer = inboxViewer(call);
    const others = listedPeers(store, broker.id).filter((peer) =>
      peer.id !== viewer?.id && livenessOf(call, peer, { quick: true, readOnly: true }) !== "dead"
    );
    return {
      alias: viewer?.listed ? viewer.alias : null,
      unread: viewer ? unreadCount(store, viewer.id) : 0,
      open_asks: viewer ? asksHeldBy(store, viewer.id).length : 0,
      peers: others.length,
      dnd: viewer !== undefined && isDoNotDisturb(viewer),
      paused: Boolean(broker.paused),
    };
  },
});
