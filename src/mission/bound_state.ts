import { UserError } from "../util/errors.ts";
import { admit, type Binding, readBinding } from "./binding.ts";
import { cursorBefore, PastTheEnd } from "./device.ts";
import { type Anchor, type Entry, Inbox, INBOX_CAPACITY } from "./inbox.ts";
import { lockState } from "./lock.ts";
import { Participant } from "./participant.ts";
import { hasPassed, type Page } from "./protocol.ts";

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
    const { page, start } = await this.#nextPage(signal);
    const fresh = new Map<string, Entry>();
    let anchor = start, ignored = 0, is_full = false;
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
      anchor = { cursor, signature };
    }
    inbox.add([...fresh.values()], { cursor: is_full ? anchor?.cursor ?? "0" : page.next_cursor, anchor });
    return { saved: [...fresh.keys()], ignored, cursor: inbox.cursor, has_more: is_full || page.has_more, is_full };
  }

  [Symbol.dispose](): void {
    this.#lock[Symbol.dispose]();
  }

  /**
   * The page after the anchor or, if the log no longer has that, the first page. A relay that was restored gives its
   * cursors out again. Reading anew repeats nothing, since the inbox knows every event that it has saved.
   */
  async #nextPage(signal?: AbortSignal): Promise<{ page: Page; start?: Anchor }> {
    const { anchor } = this.inbox;
    if (anchor) {
      try {
        const page = await this.participant.page({ after: cursorBefore(anchor.cursor), signal });
        const [first, ...observations] = page.observations;
        if (first?.cursor === anchor.cursor && first.signature === anchor.signature) {
          return { page: await this.#skipEmpty({ ...page, observations }, signal), start: anchor };
        }
      } catch (error) {
        if (!(error instanceof PastTheEnd)) throw error;
      }
    }
    return { page: await this.#skipEmpty(await this.participant.page({ after: "0", signal }), signal) };
  }

  /** Revocations take up places in the log, so a page may have no observation though later ones do. */
  async #skipEmpty(page: Page, signal?: AbortSignal): Promise<Page> {
    while (page.observations.length === 0 && page.has_more) {
      page = await this.participant.page({ after: page.next_cursor, signal });
    }
    return page;
  }
}

/** The error for an inbox that is full. */
export function fullInbox(): UserError {
  return new UserError(
    `The inbox is full at ${INBOX_CAPACITY} entries, and keeps them all. The rest wait on the relay: ` +
      "enrol a new state, and have the peer send them to its route",
  );
}
