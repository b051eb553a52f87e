import { finishReply } from "../delivery/reply.ts";
import { connectorState } from "../delivery/status/connector_status.ts";
import { countAsShown } from "../delivery/take.ts";
import { runTimers } from "../delivery/timers.ts";
import type { Context } from "../identity/context.ts";
import { giveUp } from "../platform/sandbox.ts";
import { inheritance, Successor, watchForRemoval, watchForUpgrade, watchParent } from "../platform/upgrade.ts";
import { cues } from "../platform/watch.ts";
import { doorbellOf } from "../store/doorbell.ts";
import type { Peer } from "../store/peers.ts";
import { now } from "../store/store.ts";
import { basename } from "../util/paths.ts";
import { type BrokerEvent, BrokerEvents } from "./broker_events.ts";
import { Follower, type FollowerPlace, type Sighting } from "./follower.ts";
import { MonitorSeat } from "./seat.ts";
import { type Subject, subjectOf } from "./subject.ts";

/** What a monitor is to follow. The switches are those of `c2c monitor`. */
export interface MonitorWishes extends
  Record<
    | "wake"
    | "drain"
    | "snippet"
    | "pointer"
    | "all"
    | "includeSelf"
    | "drains"
    | "sweeps"
    | "live"
    | "force"
    | "exitsOnUpgrade",
    boolean
  > {
  alias?: string;
  from?: string;
}

/** Where a monitor reports. Mail is settled once `messages` has returned. */
export interface MonitorOutlet {
  ready(subject: Subject, peer: Peer | undefined): void;
  renamed(subject: Subject, change: { from: string; to: string }): void;
  event(event: BrokerEvent): void;
  messages(sightings: readonly Sighting[], me: Peer | undefined): void;
}

const TICK_MS = 500;

/** How mail from a relay reaches a monitor, in words. */
export function relayWatch({ roots }: Context): string {
  return connectorState({ folder: roots.storeFolder }) === "off" ? "off (no machine is paired)" : "connector";
}

/** Reports mail until the parent process ends or another monitor displaces this one. Gives a successor's exit code. */
export async function runMonitor(
  call: Context,
  wishes: MonitorWishes,
  output: MonitorOutlet,
): Promise<number | undefined> {
  const { broker } = call;
  const subject = subjectOf(call, wishes);
  const isOrphan = watchParent(), isReplaced = watchForUpgrade(), place = inheritance<FollowerPlace>();
  const isRemoved = watchForRemoval();
  const successor = wishes.exitsOnUpgrade ? undefined : new Successor(Deno.args);
  // An agent's tool for watching a command keeps as little as 500 characters of a line.
  const mayBeCut = call.shellClient !== undefined;
  if (!wishes.live) giveUp("programs"); // Telling who is alive takes `ps`.
  const events = wishes.drains || wishes.sweeps || wishes.live ? new BrokerEvents(call, broker, wishes) : undefined;
  const everyone = wishes.all ? { brokerId: broker.id, includeOwnSends: wishes.includeSelf } : undefined;
  const options = { everyone, from: wishes.from, wakeOnly: wishes.wake, drain: wishes.drain, mayBeCut };
  const showsBodies = !mayBeCut && !wishes.drain && !wishes.snippet && !wishes.pointer;

  let peer: Peer | undefined = subject.find();
  let seat = peer && await MonitorSeat.take(call.store, peer, wishes);
  let follower = new Follower(call, { ...options, peer, place });
  let isReady = place !== undefined;
  let dueAt = Infinity;
  const isDoorbell = (path: string): boolean =>
    peer && !everyone ? basename(path) === basename(doorbellOf(peer)) : path.endsWith(".inbox.json");
  const roots = [...new Set([broker.root, peer?.brokerRoot ?? broker.root])];
  for await (const cue of cues(roots, { isDoorbell, tickMs: TICK_MS })) {
    if (!isReady) output.ready(subject, peer);
    isReady = true;
    if (isOrphan() || isRemoved() || seat?.isDisplaced()) return;
    if (isReplaced()) break;
    for (const event of events?.next() ?? []) output.event(event);
    if (cue === "tick" && peer && now() < dueAt) continue;
    dueAt = await runTimers(call.store);

    const current = subject.find();
    if (current && current.id !== peer?.id) {
      // The alias has only now been registered, or has passed to another session.
      seat?.leave();
      seat = await MonitorSeat.take(call.store, current, wishes);
      follower = new Follower(call, { ...options, peer: current });
    } else if (current && peer && current.alias !== peer.alias && wishes.alias === undefined) {
      output.renamed(subject, { from: peer.alias, to: current.alias });
    }
    peer = current ?? peer;
    for (let sightings; (sightings = follower.next()).length > 0; finishReply(call, { delivered: true })) {
      output.messages(sightings, peer);
      if (showsBodies) countAsShown(call, sightings);
    }
    finishReply(call, { delivered: true });
  }
  seat?.leave();
  return await successor?.takeOver({ state: follower.place });
}
