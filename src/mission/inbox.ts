import { UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { type Binding, fingerprintOf } from "./binding.ts";
import { readPrivateJson, writePrivateJson } from "./private_files.ts";
import { Cursor, Instant, Observation, Uuid } from "./protocol.ts";

/** The most entries that an inbox holds. None is ever removed. */
export const INBOX_CAPACITY = 256;

const Step = v.object({
  /** An acknowledgment is `stored` and stays so. */
  state: v.picklist(["stored", "pending", "dispatching", "delivered", "processed"]),
  at: Instant,
  delivery_id: v.optional(Uuid),
  evidence: v.looseObject({ kind: v.string() }),
});

const Entry = v.object({
  event_id: Uuid,
  cursor: Cursor,
  observation: Observation,
  ...Step.entries,
  /** The steps before this one, oldest first. */
  history: v.array(Step),
  /** The signed read receipt for this message. In the state `intent`, the relay may or may not have stored it. */
  receipt: v.optional(v.object({ state: v.picklist(["intent", "stored"]), event_id: Uuid, to: Uuid })),
});

const Anchor = v.object({ cursor: Cursor, signature: v.string() });

const Contents = v.object({
  binding_sha256: v.string(),
  cursor: Cursor,
  anchor: v.optional(Anchor),
  entries: v.array(Entry),
});

/** The last observation that was passed. While the log has it in the same place, nothing before it has changed. */
export type Anchor = v.InferOutput<typeof Anchor>;

/** A saved message, and how far it has got. */
export type Entry = v.InferOutput<typeof Entry>;

/** A change of an entry's state. */
export type Step = Omit<v.InferOutput<typeof Step>, "at">;

/** A binding's messages and its cursor. They share one file, so the cursor is never ahead of what is saved. */
export class Inbox {
  readonly #path: string;
  #contents: v.InferOutput<typeof Contents>;

  /** Reads the inbox. Only the holder of the state folder's lock may change it. */
  constructor(state: string, binding: Binding) {
    this.#path = `${state}/wake/inbox.json`;
    this.#contents = readPrivateJson(this.#path, Contents);
    this.requireOwner(binding);
  }

  /** Writes the empty inbox of a new binding. */
  static create(folder: string, binding: Binding, anchor?: Anchor): void {
    const contents = { binding_sha256: fingerprintOf(binding), cursor: binding.after, anchor, entries: [] };
    writePrivateJson(`${folder}/inbox.json`, contents);
  }

  get cursor(): string {
    return this.#contents.cursor;
  }

  get anchor(): Anchor | undefined {
    return this.#contents.anchor;
  }

  get entries(): readonly Entry[] {
    return this.#contents.entries;
  }

  /** The entry whose delivery is neither acknowledged nor resolved. While there is one, no other is dispatched. */
  get open(): Entry | undefined {
    return this.entries.find(({ state }) => state === "dispatching" || state === "delivered");
  }

  /** The entry of an event. */
  find(eventId: string): Entry | undefined {
    return this.entries.find(({ event_id }) => event_id === eventId);
  }

  /** Refuses any binding but the one that the inbox was made for. */
  requireOwner(binding: Binding): void {
    if (fingerprintOf(binding) === this.#contents.binding_sha256) return;
    throw new UserError("The binding has been edited: put it back, or enrol and bind a new state");
  }

  /** Saves new entries, and with them the cursor. */
  add(entries: readonly Entry[], { cursor, anchor }: { cursor: string; anchor?: Anchor }): void {
    if (entries.length === 0 && cursor === this.cursor && anchor === this.anchor) return;
    this.#save({ cursor, anchor, entries: [...this.entries, ...entries] });
  }

  /** Saves an entry's next step, with anything else that must not be saved without it. */
  advance(eventId: string, step: Step & Pick<Entry, "receipt">): void {
    const { state, at, delivery_id, evidence, history } = this.find(eventId)!;
    const past = [...history, { state, at, delivery_id, evidence }];
    this.amend(eventId, { delivery_id: undefined, ...step, at: new Date().toISOString(), history: past });
  }

  /** Saves a change to an entry without adding a step to its history. */
  amend(eventId: string, change: Partial<Entry>): void {
    this.#save({ entries: this.entries.map((entry) => entry.event_id === eventId ? { ...entry, ...change } : entry) });
  }

  #save(change: Partial<v.InferOutput<typeof Contents>>): void {
    const contents = { ...this.#contents, ...change };
    writePrivateJson(this.#path, contents);
    this.#contents = contents;
  }
}
