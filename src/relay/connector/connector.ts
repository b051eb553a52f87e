import { connectorLockFile } from "../../delivery/status/connector_status.ts";
import { removeFile } from "../../platform/files.ts";
import { ServiceLock } from "../../platform/service_lock.ts";
import { watchEvents } from "../../platform/watch.ts";
import { pairedMachines, relayFolder, updateMachine } from "../../store/machines.ts";
import type { Store } from "../../store/store.ts";
import { StoreError } from "../../store/store_errors.ts";
import { Backoff } from "../../util/backoff.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { sleep } from "../../util/wait.ts";
import { hasOpenInvitation } from "../invitations.ts";
import { claimKey, DUPLICATE_CAUSE, DUPLICATE_REMEDY, hasMoved, isDuplicate, setDuplicate } from "../key_owner.ts";
import { retryDelayMs } from "../retry.ts";
import { type RelayContext, RelaySession, sessionFiles } from "../session.ts";
import { Connection, type ConnectionOptions } from "./connection.ts";
import { giveBackUnsent } from "./give_back.ts";
import { wantConnector } from "./lock.ts";
import { releaseHeld } from "./plain_mail.ts";
import { DuplicateKey, requireSoleUser } from "./presence.ts";
import { ConnectorReach, relieveStranded } from "./stranded.ts";

/** What a connector works with. */
export interface ConnectorOptions extends Omit<ConnectionOptions, "relaySession" | "onOpen"> {
  stopping: AbortSignal;
  /** Whether this c2c has been replaced or deleted. */
  isOutdated(): boolean;
}

const TICK_MS = 500;
// A connection shorter than this does not reset the backoff, or a relay that accepts and then drops would be hammered.
const STEADY_MS = 10_000;

/** Carries a store's mail to and from its relay until it is told to leave, or has nobody to talk to. */
export async function runConnector(setting: RelayContext, options: ConnectorOptions): Promise<void> {
  const { store } = setting;
  await relieveStranded(setting);
  using lock = await ServiceLock.take(connectorLockFile(store));
  if (!lock) return;
  const reach = new ConnectorReach(store);
  const done = new AbortController();
  const signal = AbortSignal.any([options.stopping, done.signal]);
  const current: { connection?: Connection } = {};
  const connecting = keepConnecting(setting, { ...options, stopping: signal, current, reach }).finally(() =>
    done.abort()
  );
  connecting.catch(() => {}); // It is awaited below.
  try {
    const isOutdated = (): boolean => options.isOutdated() || reach.isRelieved;
    await watchStore(store, { ...options, stopping: signal, isOutdated, current, lock });
  } finally {
    done.abort();
    await connecting;
  }
  if (lock.isWithdrawn() || hasWork(store)) return;
  removeFile(lock.path);
  if (!hasWork(store)) return;
  wantConnector(store); // Someone began to pair just as this was leaving.
  await runConnector(setting, options);
}

function hasWork(store: Store): boolean {
  return pairedMachines(store).length > 0 || hasOpenInvitation(store);
}

async function watchStore(
  store: Store,
  options: ConnectorOptions & { current: { connection?: Connection }; lock: ServiceLock },
): Promise<void> {
  const { stopping: signal, current, lock } = options;
  const isDoorbell = (path: string): boolean => path.endsWith(".inbox.json");
  let commits = 0, roster = "";
  for await (const trigger of watchEvents([relayFolder(store)], { isDoorbell, signal, tickMs: TICK_MS })) {
    try {
      if (trigger === "ring") current.connection?.look();
      if (lock.isWithdrawn() || options.isOutdated()) return;
      if (trigger === "ring" || (trigger === "tick" && commits === store.othersCommits())) continue;
      if (!hasWork(store)) return;
      commits = store.othersCommits();
      releaseHeld(options.handlers);
      current.connection?.look();
      const latest = JSON.stringify(options.roster());
      if (latest !== roster) current.connection?.greet();
      roster = latest;
    } catch (error) {
      if (!(error instanceof StoreError)) throw error; // A locked or full store may have recovered by the next trigger.
    }
  }
}

async function keepConnecting(
  setting: RelayContext,
  options: ConnectorOptions & { current: { connection?: Connection }; reach: ConnectorReach },
): Promise<void> {
  const { store } = setting, { stopping, current, reach } = options;
  const backoff = new Backoff({ firstMs: 250, longestMs: 30_000 });
  while (!stopping.aborted) {
    let openedAt = Infinity;
    try {
      if (isDuplicate(store)) {
        const reason = `${DUPLICATE_CAUSE}. ${DUPLICATE_REMEDY}`;
        reportToAll(store, reason);
        for (const machine of pairedMachines(store)) giveBackUnsent(options.handlers, { machine, reason });
        await sleep(TICK_MS, stopping);
        continue;
      }
      // The settings are read again on each attempt, so that corrections take effect.
      const relaySession = await RelaySession.open(setting);
      if (hasMoved(store)) await requireSoleUser(relaySession, stopping);
      if (stopping.aborted) return;
      claimKey(store, sessionFiles(setting).identity);
      const onOpen = (): void => {
        openedAt = performance.now();
        reach.connected();
      };
      current.connection = new Connection({ ...options, relaySession, onOpen });
      await current.connection.run(stopping);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (error instanceof DuplicateKey) setDuplicate(store, true);
      if (stopping.aborted) return;
      reach.failed(error);
      store.warn(messageOf(error));
      reportToAll(store, messageOf(error));
      if (performance.now() - openedAt > STEADY_MS) backoff.reset();
      await sleep(retryDelayMs(backoff, error), stopping);
    }
  }
}

function reportToAll(store: Store, problem: string): void {
  try {
    for (const machine of pairedMachines(store)) {
      if (machine.problem !== problem) updateMachine(store, machine.id, { problem });
    }
  } catch (error) {
    if (!(error instanceof StoreError)) throw error; // The store itself may be the problem.
  }
}
