import type { Context } from "../../identity/context.ts";
import { hasMonitor, hasReceiver, type Liveness } from "../../identity/liveness.ts";
import { machineById, rosterEntryOf, withoutHost } from "../../store/machines.ts";
import { notify } from "../../store/notices.ts";
import { HUMAN, humanPeer, type Peer, updatePeer } from "../../store/peers.ts";
import { settingsFor } from "../../store/settings.ts";
import type { Store } from "../../store/store.ts";
import { sameAlias } from "../../util/names.ts";
import type { Client } from "../client.ts";
import { PANE_ROUTE } from "../pane/nudge.ts";
import { conditionsOf, isOverdue } from "../policy/due.ts";
import { decide, type Decision } from "../policy/policy.ts";
import { isReceiverDismissed } from "../receiver/dismissal.ts";
import { obstacleTo } from "./connector_status.ts";

/** Whether mail will wake its recipient, and if not, why and what to do. `null` is for when c2c cannot know. */
export interface Forecast {
  expected: boolean | null;
  reason: string;
}

/** The wake route of a session that is on the bus by `c2c attach`. */
export const PLUGIN_ROUTE = "its plugin";

// A send must not slow down with the size of an inbox.
const MESSAGES_LOOKED_AT = 50;

/** An ordinary message from a peer's own repository. */
export const DIRECT_MESSAGE = {
  topic: null,
  deferred: 0,
  hop: 0,
  reach: "repo",
  addressed: 1,
  previewed: 0,
  free: false,
} as const;

/** What will come of a message to a peer; without a decision, of an ordinary message from its own repository. */
export function forecast(
  context: Context<Client>,
  peer: Peer,
  { liveness, decision }: { liveness: Liveness; decision?: Decision },
): Forecast {
  const { store } = context;
  if (peer.machineId !== null) return forecastRemote(store, peer);
  const client = context.client(peer.client);
  const { verdict, reason } = decision ?? decide(DIRECT_MESSAGE, conditionsOf(store, peer));
  const isWatched = hasReceiver(store, peer);
  if (client?.hasPollingPlugin && !isWatched && liveness !== "dead") {
    return { expected: null, reason: `the plugin for ${client.title} shows whatever a poll returns, when it polls` };
  }
  if (verdict !== "wake") return { expected: false, reason };
  if (liveness === "dead") {
    return { expected: false, reason: `${peer.alias} is offline; the mail waits until it starts again` };
  }
  if (!isWatched && !hasMonitor(store, peer) && isReceiverDismissed(store, peer)) {
    return { expected: false, reason: `${peer.alias} will not wake: c2c was uninstalled from its client` };
  }
  const obstacle = client?.obstacle?.(peer) ?? (isWatched ? receiversObstacle(store, peer) : undefined);
  if (obstacle) return { expected: false, reason: `${peer.alias} will not wake: ${obstacle}` };
  // Between a wake and the hook that follows it, a session may have no receiver and need none.
  if (isWatched || (peer.wakeRoute !== null && (peer.wakePendingAt !== null || peer.busy))) {
    const how = peer.busy
      ? "is working, and gets it after a tool call or as its turn ends"
      : `is woken by ${peer.wakeRoute}`;
    return { expected: true, reason: `${reason}; ${peer.alias} ${how}` };
  }
  if (hasMonitor(store, peer)) {
    return { expected: true, reason: `${reason}; ${peer.alias} has a monitor that prints it` };
  }
  if (peer.alias === HUMAN) return { expected: false, reason: "the person reads it with `c2c poll-inbox`" };
  const remedy = client?.remedy ?? "it must run `c2c poll-inbox`, or keep `c2c monitor --wake` running";
  return { expected: false, reason: `${peer.alias} has no receiver to wake it: ${remedy}` };
}

/** The other machine's policy decides, so this repeats what that last said of the agent. */
function forecastRemote(store: Store, peer: Peer): Forecast {
  const machine = machineById(store, peer.machineId!);
  const obstacle = obstacleTo(store, machine);
  if (obstacle) return { expected: false, reason: `it waits in the outbox. ${obstacle}` };
  if (sameAlias(withoutHost(peer.alias), HUMAN)) {
    return { expected: false, reason: `the person reads it on ${machine.name}` };
  }
  const wake = rosterEntryOf(store, peer)?.wake;
  if (wake) return { ...wake, reason: `on ${machine.name}, ${wake.reason}` };
  const reason = `${peer.alias} was not running when ${machine.name} last reported; ` +
    "the mail waits there for it, or comes back if nobody has that alias";
  return { expected: false, reason };
}

function receiversObstacle(store: Store, peer: Peer): string | undefined {
  if (peer.wakeRoute === PANE_ROUTE && !settingsFor(store, peer.id).paneNudge) {
    return "only typing into its pane could wake it, and paneNudge is off";
  }
  // A turn shows that what stopped a receiver's last try is gone. A plugin withdraws its own.
  if (peer.wakeObstacle && (!peer.busy || peer.wakeRoute === PLUGIN_ROUTE)) return peer.wakeObstacle;
  return isOverdue(store, peer, { oldest: MESSAGES_LOOKED_AT })
    ? "the wakes for its earlier mail began no turn. Close any dialog that is open there, and type a prompt"
    : undefined;
}

/** Tells the person, once until they next type there, that a guard is keeping a session from waking. */
export function reportGuard(store: Store, peer: Peer, decision: Decision): void {
  if (!decision.guarded || peer.guardReported || peer.machineId !== null || peer.alias === HUMAN) return;
  const body = `Mail no longer wakes ${peer.alias}: ${decision.reason}. Nothing is lost; a prompt there delivers it.`;
  notify(store, humanPeer(store).id, { body });
  updatePeer(store, peer.id, { guardReported: true });
}
