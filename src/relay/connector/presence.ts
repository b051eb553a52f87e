import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { RelayError } from "../client.ts";
import { framesOf } from "../frames.ts";
import { DUPLICATE_CAUSE, DUPLICATE_REMEDY } from "../key_owner.ts";
import type { RelaySession } from "../session.ts";
import { MACHINE_FRAME, parseFrame, RELAY_ENTRY } from "../wire.ts";

const PRESENCE = v.object({ type: v.literal("presence"), rank: v.string(), outranks: v.optional(v.string()) });
const LISTEN_MS = 3000;

/** Another store was on the relay with this one's key first. */
export class DuplicateKey extends UserError {
  constructor() {
    super(`${DUPLICATE_CAUSE}. ${DUPLICATE_REMEDY}`);
  }
}

/**
 * Finds another store that is connected with the same key, by signals to that key. The one that connected first
 * answers with the other's random rank, so a relay that repeats old signals cannot turn a store away.
 */
export class Presence {
  readonly #session: RelaySession;
  readonly #rank: string;

  /** One that `yields` gives way to any other, whatever the two clocks say. */
  constructor(session: RelaySession, { yields = false } = {}) {
    this.#session = session;
    this.#rank = `${yields ? "last" : Date.now()} ${crypto.randomUUID()}`;
  }

  /** Tells every socket that has this key, its own too. */
  async announce(signal: AbortSignal, outranks?: string): Promise<void> {
    const { client, sealer } = this.#session;
    const sealed = await sealer.seal(sealer.own, { type: "presence", rank: this.#rank, outranks });
    await client.request("POST /signals", { body: { to: sealer.own.key, sealed }, signal }).catch((error) => {
      // The enrolment on the relay may be an older c2c's, which does not accept its own key.
      if (!(error instanceof RelayError && error.failure.code === "forbidden")) throw error;
    });
  }

  /** Acts on a signal from this store's own key. It throws {@link DuplicateKey} if this store must leave. */
  async hear(sealed: string, signal: AbortSignal): Promise<void> {
    const { sealer } = this.#session;
    const other = parseFrame(PRESENCE, await sealer.open(sealer.own, sealed));
    if (!other || other.rank === this.#rank) return;
    if (other.outranks === this.#rank) throw new DuplicateKey();
    if (other.outranks !== undefined) return;
    if (other.rank < this.#rank) return await this.announce(signal);
    await this.announce(signal, other.rank);
    await this.#session.enrolIfRoom(signal); // The other's enrolment has replaced this one's.
  }
}

/** Throws {@link DuplicateKey} if another store is connected with this key. It sends and takes no mail. */
export async function requireSoleUser(session: RelaySession, stopping: AbortSignal): Promise<void> {
  const { client, sealer } = session, presence = new Presence(session, { yields: true });
  const done = new AbortController();
  let isAnnounced = false;
  await session.enrolIfRoom(stopping);
  const signal = AbortSignal.any([stopping, done.signal]);
  for await (const text of framesOf(await client.socket("/ws/machine"), { client, signal })) {
    if (!isAnnounced) {
      isAnnounced = true;
      await presence.announce(stopping);
      Deno.unrefTimer(setTimeout(() => done.abort(), LISTEN_MS));
    }
    for (const entry of parseFrame(MACHINE_FRAME, text)?.deliveries ?? []) {
      if (v.is(RELAY_ENTRY, entry) && entry.type === "packet" && entry.from === sealer.own.key) {
        await presence.hear(entry.sealed, stopping);
      }
    }
  }
}
