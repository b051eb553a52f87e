// A connector inherits the sandbox of whatever started it, and that may have no network. So one that cannot reach its
// relay says so in a file. Later commands then start another, which takes its place if it can reach the relay.
import { connectorState, strandedFile } from "../../delivery/status/connector_status.ts";
import { isInAgentSandbox } from "../../platform/env.ts";
import { exists, openPrivate, removeFile } from "../../platform/files.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { waitUntil } from "../../util/wait.ts";
import { RelayError } from "../client.ts";
import { type RelayContext, RelaySession } from "../session.ts";
import { ringConnector } from "./lock.ts";

const TIMEOUT_MS = 5000;

/** What the connector that holds the lock knows of its own reach. */
export class ConnectorReach {
  #hasConnected = false;
  #isStranded = false;

  constructor(readonly store: Store) {
    removeFile(strandedFile(store));
  }

  /** Whether another connector has reached the relay, and is waiting for the lock. */
  get isRelieved(): boolean {
    return this.#isStranded && !exists(strandedFile(this.store));
  }

  connected(): void {
    if (this.#isStranded) removeFile(strandedFile(this.store));
    [this.#hasConnected, this.#isStranded] = [true, false];
  }

  failed(error: unknown): void {
    const isOutOfReach = error instanceof RelayError && ["unreachable", "not_a_relay"].includes(error.failure.code);
    // A sandbox that has had a network loses it when its agent, which runs its proxy, ends.
    if (!isOutOfReach || this.#isStranded || (this.#hasConnected && !isInAgentSandbox())) return;
    try {
      openPrivate(strandedFile(this.store)).close();
      this.#isStranded = true;
    } catch {
      // The disk is full, and the next failure tries again.
    }
  }
}

/** Has a stranded connector leave, if the relay can be reached from this process. */
export async function relieveStranded(setting: RelayContext): Promise<void> {
  const { store } = setting;
  if (!exists(strandedFile(store)) || connectorState(store) !== "running") return;
  try {
    await (await RelaySession.open(setting)).client.request("GET /health", { timeoutMs: TIMEOUT_MS });
  } catch (error) {
    if (error instanceof UserError) return;
    throw error;
  }
  removeFile(strandedFile(store));
  ringConnector(store);
  await waitUntil(() => connectorState(store) !== "running", { timeoutMs: TIMEOUT_MS });
}
