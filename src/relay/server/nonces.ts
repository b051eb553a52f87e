import { NONCE_SECONDS } from "../signing.ts";
import { type RelayStorage, StorageFull } from "../storage/storage.ts";

const TOPIC = "nonces";

/**
 * The nonces that have been used. While the storage is full, the gateways keep them in memory and tell each other,
 * because only a signed request can collect mail and so make room.
 */
export class Nonces {
  readonly #storage: RelayStorage;
  /** When each nonce that could not be stored was used, oldest first. */
  readonly #unstored = new Map<string, number>();

  constructor(storage: RelayStorage) {
    this.#storage = storage;
  }

  /** Hears of the nonces that other gateways could not store, until disposed of. */
  listen(): Promise<Disposable> {
    return this.#storage.listen(TOPIC, (nonce) => this.#remember(nonce));
  }

  /** Whether this is the first use of a nonce. */
  async isFirstUse(nonce: string): Promise<boolean> {
    try {
      return await this.#storage.isFirstUse(nonce) && !this.#unstored.has(nonce);
    } catch (error) {
      if (!(error instanceof StorageFull)) throw error;
      if (this.#unstored.has(nonce)) return false;
      this.#remember(nonce);
      this.#storage.announce(TOPIC, nonce);
      return true;
    }
  }

  #remember(nonce: string): void {
    for (const [old, usedAt] of this.#unstored) {
      if (Date.now() - usedAt < NONCE_SECONDS * 1000) break;
      this.#unstored.delete(old);
    }
    this.#unstored.set(nonce, Date.now());
  }
}
