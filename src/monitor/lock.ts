import { seekToEnd } from "../platform/files.ts";
import { askHolderToLeave, takeLock } from "../store/locks.ts";
import type { Peer } from "../store/peers.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../util/errors.ts";
import { sleep } from "../util/wait.ts";

const DISPLACE_ATTEMPTS = 100;
const DISPLACE_PAUSE_MS = 50;

/** The lock that allows only one monitor for each peer. */
export class MonitorLock {
  readonly #lock: Deno.FsFile;

  private constructor(lock: Deno.FsFile) {
    this.#lock = lock;
    lock.truncateSync();
  }

  /** Takes the lock. With `force`, the monitor that has it is asked to leave: no process is signalled. */
  static async take(store: Store, peer: Peer, { force }: { force: boolean }): Promise<MonitorLock> {
    const name = { peerId: peer.id, role: "monitor" } as const;
    for (let attempt = 0; attempt < DISPLACE_ATTEMPTS; attempt++) {
      const lock = await takeLock(store, name);
      if (lock) return new MonitorLock(lock);
      if (!force) throw new UserError(`A monitor is already running for ${peer.alias}: end it, or add --force`);
      askHolderToLeave(store, name);
      await sleep(DISPLACE_PAUSE_MS);
    }
    throw new UserError(`The monitor that is running for ${peer.alias} does not leave: end its process, then retry`);
  }

  /** Whether another monitor has asked for the lock. */
  isDisplaced(): boolean {
    return seekToEnd(this.#lock) > 0;
  }

  leave(): void {
    this.#lock.close();
  }
}
