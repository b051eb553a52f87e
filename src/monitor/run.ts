import { finishReply } from "../delivery/reply.ts";
import { connectorState } from "../delivery/status/connector_status.ts";
import { countAsShown } from "../delivery/take.ts";
import { runTimers } from "../delivery/timers.ts";
import type { Context } from "../identity/context.ts";
import { rememberOwnSpace } from "../platform/pid_space.ts";
import { revokePermissions } from "../platform/sandbox.ts";
import { Successor, takeHandoffState, watchForRemoval, watchForUpgrade, watchParent } from "../platform/upgrade.ts";
import { watchEvents } from "../platform/watch.ts";
import { doorbellOf } from "../store/doorbell.ts";
import type { Peer } from "../store/peers.ts";
import { now } from "../store/store.ts";
import { basename } from "../util/paths.ts";
import { type BrokerEvent, BrokerEvents } from "./broker_events.ts";
import { Follower, type FollowerPlace, type MonitoredMessage } from "./follower.ts";
import { MonitorLock } from "./lock.ts";
import { type Subject, subjectOf } from "./subject.ts";

/** What a monitor is to follow. The switches are those of `c2c monitor`. */
export interface MonitorOptions extends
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
export interface MonitorSink {
  ready(subject: Subject, peer: Peer | undefined): void;
  renamed(subject: Subject, change: { from: string; to: string }): void;
  event(event: BrokerEvent): void;
  messages(messages: readonly MonitoredMessage[], me: Peer | undefined): void;
}

const TICK_MS = 500;

/** How mail from a relay reaches a monitor, in words. */
export function relayWatch({ roots }: Context): string {
  return connectorState({ folder: roots.storeFolder }) === "off" ? "off (no machine is paired)" : "connector";
}

/** Reports mail until the parent process ends or another monitor displaces this one. Gives a successor's exit code. */
export async function runMonitor(
  call: Context,
  choices: MonitorOptions,
  output: MonitorSink,
): Promise<number | undefined> {
  const { broker } = call;
  const subject = subjectOf(call, choices);
  const isOrphan = watchParent(), isReplaced = watchForUpgrade(), place = takeHandoffState<FollowerPlace>();
  const isRemoved = watchForRemoval();
  const successor = choices.exitsOnUpgrade ? undefined : new Successor(Deno.args);
  // An agent's tool for watching a command keeps as little as 500 characters of a line.
  const mayBeCut = call.shellClient !== undefined;
  rememberOwnSpace();
  if (!choices.live) revokePermissions("programs"); // Telling who is alive takes `ps`.
  const events = choices.drains || choices.sweeps || choices.live ? new BrokerEvents(call, broker, choices) : undefined;
  const everyone = choices.all ? { brokerId: broker.id, includeOwnSends: choices.includeSelf } : undefined;
  const options = { everyone, from: choices.from, wakeOnly: choices.wake, drain: choices.drain, mayBeCut };
  const showsBodies = !mayBeCut && !choices.drain && !choices.snippet && !choices.pointer;

  let peer: Peer | undefined = subject.find();
  let lock = peer && await MonitorLock.take(call.store, peer, choices);
  let follower = new Follower(call, { ...options, peer, place });
  let isReady = place !== undefined;
  let dueAt = Infinity;
  const isDoorbell = (path: string): boolean =>
    peer && !everyone ? basename(path) === basename(doorbellOf(peer)) : path.endsWith(".inbox.json");
  const roots = [...new Set([broker.root, peer?.brokerRoot ?? broker.root])];
  for await (const trigger of watchEvents(roots, { isDoorbell, tickMs: TICK_MS })) {
    if (!isReady) output.ready(subject, peer);
    isReady = true;
    if (isOrphan() || isRemoved() || lock?.isDisplaced()) return;
    if (isReplaced()) break;
    for (const event of events?.next() ?? []) output.event(event);
    if (trigger === "tick" && peer && now() < dueAt) continue;
    dueAt = await runTimers(call.store);

    const current = subject.find();
    if (current && current.id !== peer?.id) {
      // The alias has only now been registered, or has passed to another session.
      lock?.leave();
      lock = await MonitorLock.take(call.store, current, choices);
      follower = new Follower(call, { ...options, peer: current });
    } else if (current && peer && current.alias !== peer.alias && choices.alias === undefined) {
      output.renamed(subject, { from: peer.alias, to: current.alias });
    }
    peer = current ?? peer;
    for (let messages; (messages = follower.next()).length > 0; finishReply(call, { delivered: true })) {
      output.messages(messages, peer);
      if (showsBodies) countAsShown(call, messages);
    }
    finishReply(call, { delivered: true });
  }
  lock?.leave();
  return await successor?.takeOver({ state: follower.place });
}
