import { connectorLockFile, keepConnected } from "../../delivery/status/connector_status.ts";
import { openPrivate } from "../../platform/files.ts";
import { stopService } from "../../platform/service_lock.ts";
import { relayFolder } from "../../store/machines.ts";
import type { Store } from "../../store/store.ts";

/** Makes the connector look at the store again. */
export function ringConnector(store: Store): void {
  using file = openPrivate(`${relayFolder(store)}/connector.inbox.json`);
  file.writeSync(new TextEncoder().encode("[]"));
}

/** From now on, whatever uses the store starts a connector if there is none. */
export function wantConnector(store: Store): void {
  openPrivate(connectorLockFile(store)).close();
}

/** Starts the connector, or rings it if it runs. */
export function startConnector(store: Store): void {
  wantConnector(store);
  ringConnector(store);
  keepConnected(store);
}

/** Stops the connector until it is explicitly started again. Waits for it to exit, and returns whether it did. */
export function stopConnector(store: Store): Promise<boolean> {
  return stopService(connectorLockFile(store), () => ringConnector(store));
}
