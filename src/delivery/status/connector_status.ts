import { isInAgentSandbox } from "../../platform/env.ts";
import { type ServiceState, serviceState, startService } from "../../platform/service.ts";
import { type Machine, relayFolder } from "../../store/machines.ts";
import { now, type Store } from "../../store/store.ts";
import { unlessMissing } from "../../util/errors.ts";

// Every send, poll and hook loads this file, so it knows nothing of keys or of the network.

/** How often a connector tells the paired machines that it is online. */
export const GREETING_SECONDS = 30;

const MS_BETWEEN_RESCUES = 5000;

/** The connector's lock. The file is there for as long as a connector is wanted. */
export function connectorLockFile(store: Pick<Store, "folder">): string {
  return `${relayFolder(store)}/connector.lock`;
}

/** Whether a store's connector runs, should run, or is not wanted. */
export function connectorState(store: Pick<Store, "folder">): ServiceState {
  return serviceState(connectorLockFile(store));
}

/** The file that is there while the connector cannot reach its relay, and a sandbox may be the cause. */
export function strandedFile(store: Pick<Store, "folder">): string {
  return `${relayFolder(store)}/connector.stranded`;
}

/** Starts the connector if it is wanted, and is not running or is stranded. It outlives the caller. */
export function keepConnected(store: Pick<Store, "folder">): void {
  try {
    const state = connectorState(store);
    if (state === "off" || (state === "running" && !claimRescue(store))) return;
    startService(["relay", "connect", "--foreground", "--if-wanted", "--broker-root", store.folder]);
  } catch {
    // The caller has work of its own, and the next one tries again.
  }
}

/** Whether this process should try the relay from where it is. The stranded file is empty until somebody first has. */
function claimRescue(store: Pick<Store, "folder">): boolean {
  const path = strandedFile(store), file = unlessMissing(() => Deno.statSync(path));
  if (!file || isInAgentSandbox()) return false;
  if (file.size > 0 && Math.abs(Date.now() - file.mtime!.getTime()) < MS_BETWEEN_RESCUES) return false;
  Deno.writeTextFileSync(path, "tried", { create: false });
  return true;
}

/** Why mail for a machine cannot reach it just now, if there is a known reason. */
export function obstacleTo(store: Store, machine: Machine): string | undefined {
  const { name, revokedAt, problem, heardAt } = machine;
  if (revokedAt !== null) return `${name} is unpaired: \`c2c relay pair\` pairs it again`;
  if (connectorState(store) === "off") return "The connector is off: `c2c relay connect` starts it";
  if (problem) return problem;
  if (heardAt !== null && now() - heardAt < 3 * GREETING_SECONDS) return undefined;
  return `${name} is not on the relay: it must be on, with \`c2c relay connect\` run there`;
}
