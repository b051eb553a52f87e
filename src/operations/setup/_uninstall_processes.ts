// What an uninstall does about the processes that are running. Each is found by a lock that it holds, and is asked to
// leave through a file or its own socket, so no signal can reach a process that merely has a pid that was once c2c's.
import { jobFolder, worktreeOfJob } from "../../coordination/job_files.ts";
import { allowReceiver, dismissReceiver } from "../../delivery/receiver/dismissal.ts";
import { connectorLockFile } from "../../delivery/status/connector_status.ts";
import { phoneLockFile } from "../../delivery/status/services.ts";
import { hasMonitor, hasReceiver } from "../../identity/liveness.ts";
import { exists } from "../../platform/files.ts";
import { serviceState } from "../../platform/service.ts";
import { stopService } from "../../platform/service_lock.ts";
import {
  askSubscribeDaemon,
  isSubscribeDaemonRunning,
  usualDaemonSocket,
} from "../../relay/compat/subscribe_daemon.ts";
import { brokerById } from "../../store/brokers.ts";
import { jobsOf } from "../../store/jobs.ts";
import { askHolderToLeave, isLocked } from "../../store/locks.ts";
import { isEnded, listedPeers, type Peer, peerById } from "../../store/peers.ts";
import { StoreError } from "../../store/store_errors.ts";
import { askWatcherToLeave, hasWatcher } from "../../store/watchers.ts";
import { recordedInstances } from "../../supervisor/instance.ts";
import { waitUntil } from "../../util/wait.ts";
import type { Call } from "../operation.ts";

/** A process of c2c's that an uninstall stops, or leaves running. */
export interface ProcessRow {
  kind: "connector" | "phone" | "subscribe-daemon" | "receiver" | "watcher" | "monitor" | "job" | "supervisor";
  /** Its session, repository, job, instance, store or socket. */
  name: string;
  action: "stop" | "leave";
  note?: string;
}

/** Whose processes an uninstall is about. */
export interface Reach {
  dryRun: boolean;
  /** The brokers that the installations name, each of which may have a store of its own. */
  brokerRoots: (string | undefined)[];
  /** Picks the sessions of one client. Without it, all of c2c is going. */
  isAffected?(session: Pick<Peer, "client" | "worktree">): boolean;
}

interface Running extends Omit<ProcessRow, "action"> {
  /** How to stop the process. If this is absent, the process is left running. */
  stop?: { ask(): unknown; hasEnded(): boolean };
}

const STOP_TIMEOUT_MS = 5000;

/** Stops the processes that would go on taking mail, and names those that are left. */
export async function stopProcesses(call: Call, reach: Reach): Promise<ProcessRow[]> {
  const found = [
    ...inEachStore(call, reach.brokerRoots, (there) => runningIn(there, reach)),
    ...reach.isAffected ? [] : [...subscribeDaemon(call), ...supervisors(call)],
  ];
  if (!reach.dryRun) {
    await Promise.all(found.map(({ stop }) => stop?.ask()));
    await waitUntil(() => found.every(({ stop }) => stop?.hasEnded() ?? true), { timeoutMs: STOP_TIMEOUT_MS });
  }
  return found.map(({ stop, ...row }): ProcessRow => {
    if (!stop) return { ...row, action: "leave" };
    if (reach.dryRun || stop.hasEnded()) return { ...row, action: "stop" };
    return { ...row, action: "leave", note: "It was asked to stop, and has not yet: it may be busy or suspended" };
  });
}

/** Undoes {@link stopProcesses} for a client's running sessions, whose next hook then starts a receiver. */
export function allowReceivers(call: Call, { client, brokerRoot }: { client: string; brokerRoot?: string }): void {
  inEachStore(call, [brokerRoot], (there) => {
    for (const peer of sessionsIn(there)) if (peer.client === client) allowReceiver(there.store, peer);
    return [];
  });
}

function inEachStore(call: Call, brokerRoots: (string | undefined)[], look: (there: Call) => Running[]): Running[] {
  const calls = [
    call,
    ...[undefined, ...brokerRoots].map((root) =>
      call.fork({ env: (name) => name === "C2C_MCP_BROKER_ROOT" ? root : call.env(name) })
    ),
  ];
  const byFolder = new Map(calls.map((there) => [there.roots.storeFolder, there]));
  return [...byFolder].filter(([folder]) => exists(`${folder}/c2c.db`)).flatMap(([, there]) => {
    try {
      return look(there);
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      call.note(`warning: ${error.message}`); // A damaged store must not keep c2c from being removed.
      return [];
    }
  });
}

function runningIn(call: Call, { isAffected, dryRun }: Reach): Running[] {
  const { store } = call;
  const jobs = jobsOf(store).filter(({ peerId }) => isLocked(store, { peerId, role: "job" }));
  const sessions = sessionsIn(call).filter((peer) => !jobs.some(({ peerId }) => peerId === peer.id))
    .filter((peer) => isAffected?.(peer) ?? true);
  const receivers = sessions.filter((peer) => hasReceiver(store, peer)).map((peer): Running => ({
    kind: "receiver",
    name: peer.alias,
    stop: { ask: () => dismissReceiver(store, peer), hasEnded: () => !hasReceiver(store, peer) },
  }));
  // Between two hooks a session may have no receiver, and the next would start one.
  const hooked = sessions.filter((peer) => peer.nativeId !== null && !isEnded(peer) && !hasReceiver(store, peer));
  if (!dryRun) { for (const peer of hooked) dismissReceiver(store, peer); }
  const monitors = sessions.filter((peer) => hasMonitor(store, peer)).map((peer): Running => ({
    kind: "monitor",
    name: peer.alias,
    stop: {
      ask: () => askHolderToLeave(store, { peerId: peer.id, role: "monitor" }),
      hasEnded: () => !hasMonitor(store, peer),
    },
  }));
  if (isAffected) return [...receivers, ...monitors];
  const working = jobs.map((job): Running => ({
    kind: "job",
    name: job.id,
    note: `It ends by itself, at ${new Date(job.deadline * 1000).toISOString()} at the latest. ` +
      `Its work is kept in ${worktreeOfJob(store, job) ?? jobFolder(store, job)}`,
  }));
  const watched = [...new Set(sessionsIn(call).map(({ brokerId }) => brokerId))].filter((id) => hasWatcher(store, id));
  const watchers = watched.map((id) => brokerById(store, id)).map(({ id, repoPath, root }): Running => ({
    kind: "watcher",
    name: repoPath ?? root,
    stop: { ask: () => askWatcherToLeave(store, id), hasEnded: () => !hasWatcher(store, id) },
  }));
  return [...services(call), ...watchers, ...receivers, ...monitors, ...working];
}

function sessionsIn({ store }: Call): Peer[] {
  return [...new Set(listedPeers(store, "recent").map(({ id }) => id))].map((id) => peerById(store, id));
}

function services({ store }: Call): Running[] {
  const known = [{
    kind: "connector",
    lockFile: connectorLockFile(store),
    note: "Mail from paired machines waits. After a new install, `c2c relay connect` fetches it",
  }, {
    kind: "phone",
    lockFile: phoneLockFile(store),
    note: "The pairing is kept: `c2c phone off` ends it, and `c2c doctor --fix` takes it up again",
  }] as const;
  // A service that is wanted but has crashed is about to be started again.
  return known.filter(({ lockFile }) => serviceState(lockFile) !== "off").map(({ kind, lockFile, note }): Running => {
    let hasEnded = false;
    const ask = async (): Promise<boolean> => hasEnded = await stopService(lockFile);
    return { kind, name: store.folder, note, stop: { ask, hasEnded: () => hasEnded } };
  });
}

function subscribeDaemon({ env }: Call): Running[] {
  const path = usualDaemonSocket(env);
  if (!isSubscribeDaemonRunning(path)) return [];
  // The request is not awaited, since a suspended daemon would never answer. Its lock tells whether it has gone.
  const ask = (): void => void askSubscribeDaemon(path, { cmd: "shutdown" }).catch(() => {});
  return [{ kind: "subscribe-daemon", name: path, stop: { ask, hasEnded: () => !isSubscribeDaemonRunning(path) } }];
}

function supervisors(call: Call): Running[] {
  return recordedInstances(call).filter(({ instance }) => instance.isRunning).map(({ instance, record }) => ({
    kind: "supervisor",
    name: instance.name,
    note: `It ends when you quit ${call.client(record.client)?.title ?? record.client} in its terminal`,
  }));
}
