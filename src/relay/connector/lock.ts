import { connectorLockFile, connectorState, keepConnected } from "../../delivery/status/connector_status.ts";
import { openPrivate, removeFile } from "../../platform/files.ts";
import { relayFolder } from "../../store/machines.ts";
import type { Store } from "../../store/store.ts";
import { unlessMissing } from "../../util/errors.ts";
import { sleep, waitUntil } from "../../util/wait.ts";

const STOP_TIMEOUT_MS = 5000;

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
export async function stopConnector(store: Store): Promise<boolean> {
  using lock = unlessMissing(() => Deno.openSync(connectorLockFile(store)));
  if (!lock) return true;
  removeFile(connectorLockFile(store));
  ringConnector(store);
  return await waitUntil(() => lock.tryLockSync(false), { timeoutMs: STOP_TIMEOUT_MS });
}

/** The right to be a store's one connector. */
export class ConnectorLock implements Disposable {
  readonly #file: Deno.FsFile;
  readonly #inode: number | undefined;

  private constructor(readonly path: string, { file, inode }: { file: Deno.FsFile; inode: number | undefined }) {
    this.#file = file;
    this.#inode = inode;
  }

  /** Takes the lock. Gives `undefined` if another connector holds it, or if no connector is wanted. */
  static async take(store: Store): Promise<ConnectorLock | undefined> {
    const path = connectorLockFile(store);
    // The inode is read by path, since Deno refuses `file.stat()` behind a link. Reading it again after opening
    // confirms that it belongs to the open file.
    const inode = inodeAt(path);
    const file = unlessMissing(() => Deno.openSync(path));
    if (inodeAt(path) !== inode) {
      file?.close();
      return await ConnectorLock.take(store);
    }
    while (file && !file.tryLockSync(true)) {
      if (connectorState(store) === "running") return void file.close();
      await sleep(1); // Another process held the lock briefly, only to test it.
    }
    return file && new ConnectorLock(path, { file, inode });
  }

  /** Whether the connector has been told to leave, or its store has been removed. */
  isWithdrawn(): boolean {
    return inodeAt(this.path) !== this.#inode;
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }
}

function inodeAt(path: string): number | undefined {
  return unlessMissing(() => Deno.statSync(path).ino) ?? undefined;
}
