import { UserError } from "../util/errors.ts";
import { admit, type Binding, readBinding } from "./binding.ts";
import { type Entry, Inbox, INBOX_CAPACITY } from "./inbox.ts";
import { lockState } from "./lock.ts";
import { Participant } from "./participant.ts";
import { hasPassed } from "./protocol.ts";

/** What one poll did. */
export interface Polled {
  saved: string[];
  ignored: number;
  cursor: string;
  has_more: boolean;
  /** A message is waiting on the relay for which there is no room. */
  is_full: boolean;
}

/** A participant's state with its binding and inbox, which this process owns until it disposes of it. */
export class BoundState implements Disposable {
  readonly participant: Participant;
  readonly binding: Binding;
  readonly inbox: Inbox;
  readonly #lock: Disposable;

  constructor(readonly folder: string) {
    this.participant = new Participant(folder);
    this.binding = readBinding(folder);
    using undo = new DisposableStack();
    undo.use(lockState(folder));
    this.inbox = new Inbox(folder, this.binding);
    this.#lock = undo.move();
  }

  /** Refuses to go on unless the files on the disk are still those that were bound, and have not expired. */
  requireIntact(): void {
    const { mission_id, grant_id, mission_digest, expires_at } = this.binding;
    this.inbox.requireOwner(readBinding(this.folder));
    const now = new Participant(this.folder);
    const isBound = now.invitation.mission_id === mission_id && now.invitation.grant_id === grant_id &&
      now.acceptedDigest === mission_digest;
    if (!isBound || !now.isSameAs(this.participant)) {
      throw new UserError(
        "The credentials are not those that were bound: put them back, or enrol and bind a new state",
      );
    }
    if (hasPassed(expires_at)) throw new UserError(`The binding expired at ${expires_at}: enrol and bind a new state`);
  }

  /** Verifies and saves one page. It calls no harness. */
  async poll(signal?: AbortSignal): Promise<Polled> {
    this.requireIntact();
    const { inbox, binding } = this;
    const page = await this.participant.page({ after: inbox.cursor, signal });
    const fresh = new Map<string, Entry>();
    let passed = inbox.cursor, ignored = 0, is_full = false;
    for (const { cursor, signed, signature } of page.observations) {
      const message = await admit({ signed, signature }, binding);
      if (!message || inbox.find(message.event_id) || fresh.has(message.event_id)) ignored++;
      else if ((is_full = inbox.entries.length + fresh.size >= INBOX_CAPACITY)) break;
      else {
        fresh.set(message.event_id, {
          event_id: message.event_id,
          cursor,
          observation: { signed, signature },
          state: message.kind === "ack" ? "stored" : "pending",
          at: new Date().toISOString(),
          evidence: { kind: "signature_verified" },
          history: [],
        });
      }
      passed = cursor;
    }
    inbox.add([...fresh.values()], is_full ? passed : page.next_cursor);
    return { saved: [...fresh.keys()], ignored, cursor: inbox.cursor, has_more: is_full || page.has_more, is_full };
  }

  [Symbol.dispose](): void {
    this.#lock[Symbol.dispose]();
  }
}

/** The error for an inbox that is full. */
export function fullInbox(): UserError {
  return new UserError(
    `The inbox is full at ${INBOX_CAPACITY} entries, and keeps them all. The rest wait on the relay: ` +
      "enrol a new state, and have the peer send them to its route",
  );
}
