import { survey } from "../../delivery/status/survey.ts";
import { type Liveness, livenessOf } from "../../identity/liveness.ts";
import { exists } from "../../platform/files.ts";
import { startsThisProgram } from "../../platform/programs.ts";
import { isMachinePaused } from "../../store/brokers.ts";
import { clearPending, collectUpstreamMail, removeDoorbells } from "../../store/doorbell.ts";
import { forgetSettledEphemerals } from "../../store/ephemeral.ts";
import { newestUnreadAt, unreadCount, unreadInBroker } from "../../store/inbox.ts";
import { trafficOf } from "../../store/messages.ts";
import { unlist } from "../../store/names.ts";
import { countListed, listedPeers, type Scope } from "../../store/peers.ts";
import { roomsIn } from "../../store/rooms.ts";
import { now } from "../../store/store.ts";
import { endSessions, orphanedReceivers } from "../../supervisor/leftovers.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { type Call, operation, perform } from "../operation.ts";
import { relayStanding } from "../relay/standing.ts";
import { roomSummary } from "../rooms/listing.ts";
import { installationsOf, placeOf } from "./installations.ts";
import { instances } from "./instances.ts";

// Upstream calls a swarm verified once each peer has sent and received this many messages.
const EXCHANGE_GOAL = 20;
const DEFAULT_OFFLINE_MAIL_SECONDS = 7 * 24 * 3600;

/** Whether the broker is in order. */
export const health = operation({
  name: "health",
  description: "Where this repository's broker is, and how many peers and rooms it has.",
  input: v.object({}),
  run(call) {
    const { broker, store } = call;
    store.checkIntegrity();
    const peers = survey(call, "unended", broker), registrations = countListed(store, broker.id);
    const total = (wanted: Liveness): number => peers.filter(({ state }) => state === wanted).length;
    return {
      broker_root: broker.root,
      root_exists: exists(broker.root),
      registry_exists: registrations > 0,
      store: store.path,
      paused: Boolean(broker.paused) || isMachinePaused(call.store),
      registrations,
      alive: total("alive"),
      unknown: total("unknown"),
      dead: registrations - total("alive") - total("unknown"),
      unread: unreadInBroker(store, broker.id),
      rooms: roomsIn(store, broker.id).length,
      relay: relayStanding(call),
      plugins: pluginsOf(call),
    };
  },
});

/** The broker at a glance. */
export const status = operation({
  name: "status",
  description: "Who is running, how much each has sent and received, and the rooms.",
  input: v.object({}),
  async run(call) {
    const running = traffic(call, "unended").filter(({ state }) => state !== "dead").map(({ state: _, ...row }) => row);
    const total = countListed(call.store, call.broker.id);
    return {
      alive_peers: running,
      dead_peer_count: total - running.length,
      total_peer_count: total,
      managed_instances: await perform(call, instances, {}),
      rooms: roomsIn(call.store, call.broker.id).map((room) => roomSummary(call, room)),
      overall_goal_met: running.length > 0 && running.every((peer) => peer.goal_met),
    };
  },
});

/** How much each peer has exchanged. */
export const verify = operation({
  name: "verify",
  description: "How many messages each peer has sent and received.",
  input: v.object({}),
  run(call) {
    const participants = traffic(call, "all").map(({ alias, sent, received, goal_met }) => ({
      alias,
      sent,
      received,
      goal_met,
    }));
    return { participants, goal_met: participants.length > 0 && participants.every((peer) => peer.goal_met) };
  },
});

/** Clears ended sessions off the list. It destroys no mail. */
export const sweep = operation({
  name: "sweep",
  description: "Take sessions that have ended off the list. Their unread mail is kept.",
  input: v.object({}),
  run(call) {
    const { store, broker } = call;
    const graceSeconds = Number(call.env("C2C_OFFLINE_MAIL_TTL_S") ?? DEFAULT_OFFLINE_MAIL_SECONDS);
    if (!(graceSeconds >= 0)) throw new UserError("Cannot use C2C_OFFLINE_MAIL_TTL_S: set it to a number of seconds");
    for (const peer of listedPeers(store, "all", broker.id)) collectUpstreamMail(store, peer.id);
    endSessions(call, orphanedReceivers(call));
    return store.write(() => {
      const dead = listedPeers(store, "all", broker.id).filter((peer) => livenessOf(call, peer) === "dead");
      const dropped = dead.filter(({ id }) => (newestUnreadAt(store, id) ?? -Infinity) <= now() - graceSeconds);
      for (const peer of dropped) {
        unlist(store, peer);
        removeDoorbells(store, peer);
        clearPending(store, peer);
      }
      forgetSettledEphemerals(store);
      return {
        dropped_regs: dropped.map(({ sessionId, alias }) => ({ session_id: sessionId, alias })),
        deleted_inboxes: dropped.map(({ sessionId }) => sessionId),
        preserved_messages: dead.reduce((sum, { id }) => sum + unreadCount(store, id), 0),
      };
    });
  },
});

/** The status of each installation, from c2c's own records. Reading the clients' files is left to `doctor`. */
function pluginsOf(call: Call): { status: "green" | "yellow" | "red"; message: string }[] {
  try {
    return installationsOf(call).map((installation) => {
      const command = installation.options.c2c.join(" "), place = placeOf(call, installation);
      return startsThisProgram(installation.options.c2c)
        ? { status: "green", message: `${place}: installed` }
        : { status: "yellow", message: `${place}: installed for another c2c, ${command}. Run \`c2c doctor\`` };
    });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [{ status: "red", message: error.message }];
  }
}

interface Traffic {
  alias: string;
  sent: number;
  received: number;
  goal_met: boolean;
  last_active_ts: number;
  state: Liveness;
}

function traffic(call: Call, scope: Scope): Traffic[] {
  return survey(call, scope, call.broker).map(({ peer, state }) => {
    const { sent, received } = trafficOf(call.store, peer.id);
    const goal_met = Math.min(sent, received) >= EXCHANGE_GOAL;
    return { alias: peer.alias, sent, received, goal_met, last_active_ts: peer.lastActiveAt, state };
  });
}
