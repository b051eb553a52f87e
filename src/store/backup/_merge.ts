import type { DatabaseSync } from "node:sqlite";
import { continueAgent } from "../agents.ts";
import { enqueue, type OutboxItem } from "../outbox.ts";
import { aliasOwner } from "../peers.ts";
import { tablesOf } from "../scrub.ts";
import { now, type Store } from "../store.ts";
import { inserter, NUMBERED, type Numbered, REFERENCES, type Row, rowsOf } from "./_rows.ts";

/** The ids of the rows that a merge has added. */
export type Added = Record<Numbered, Set<number>>;

/** Finds the store's row that stands for the same thing as a row of the backup. */
const SAME_ROW: Record<Numbered, [query: string, ...columns: string[]]> = {
  brokers: ["SELECT id FROM brokers WHERE root = ?", "root"],
  machines: ["SELECT id FROM machines WHERE key = ?", "key"],
  peers: [
    "SELECT id FROM peers WHERE sessionId = ?1 UNION ALL SELECT peerId FROM other_session_ids WHERE sessionId = ?1",
    "sessionId",
  ],
  rooms: ["SELECT id FROM rooms WHERE brokerId = ? AND name = ?", "brokerId", "name"],
  messages: ["SELECT id FROM messages WHERE messageId = ?", "messageId"],
  // A copy keeps its id when it is given to another peer.
  copies: ["SELECT id FROM copies WHERE messageRow = ? AND (peerId = ? OR id = ?)", "messageRow", "peerId", "id"],
};

/**
 * Adds to a store the rows of a backup that it lacks. The store's own rows stay as they are, under the ids that running
 * processes hold; the backup's are renumbered where their ids are taken.
 */
export class Merge {
  readonly added = perTable(() => new Set<number>());
  readonly #ids = perTable(() => new Map<number, number>());
  /** The restored agents whose aliases sessions have taken since, and which those therefore continue. */
  readonly #takeovers: { from: number; to: number }[] = [];
  /** The brokers whose present team stays as it is. */
  readonly #brokersWithTeams = new Set<number>();

  constructor(readonly store: Store, readonly backup: DatabaseSync) {}

  /** Call it inside a write. `hasBody` says whether the ephemeral file of a row's number is that message's. */
  run(hasBody: (message: Row) => boolean): Added {
    const { store } = this;
    for (const table of NUMBERED) this.#number(table);
    for (const { brokerId } of store.all<{ brokerId: number }>("SELECT brokerId FROM team_members")) {
      this.#brokersWithTeams.add(brokerId);
    }
    const bodiless: number[] = [];
    for (const table of new Set([...NUMBERED, ...store.withDatabase(tablesOf)])) {
      const insert = store.withDatabase((database) => inserter(database, table));
      for (const original of this.#candidates(table)) {
        const row = this.#translated(table, original);
        if (table in this.#ids) row.id = this.#ids[table as Numbered].get(original.id as number)!;
        if (row.ephemeral && !(row.id === original.id && hasBody(row))) bodiless.push(row.id as number);
        const adapted = this.#adapted(table, row);
        if (adapted) insert(adapted);
      }
    }
    const expire = "UPDATE copies SET ending = 'expired', endedAt = ? WHERE messageRow = ? AND endedAt IS NULL";
    for (const id of bodiless) store.run(expire, now(), id);
    for (const { from, to } of this.#takeovers) continueAgent(store, { from, to });
    return this.added;
  }

  /** The rows that may be missing. Writers wait meanwhile, so the mail that the store has is not read again. */
  #candidates(table: string): Iterable<Row> {
    if (!(table in this.#ids)) return rowsOf(this.backup, table);
    const ids = this.#ids[table as Numbered], added = this.added[table as Numbered];
    return this.backup.prepare(`SELECT * FROM ${table} WHERE id IN (SELECT value FROM json_each(?))`)
      .iterate(JSON.stringify([...ids.keys().filter((id) => added.has(ids.get(id)!))])) as Iterable<Row>;
  }

  #number(table: Numbered): void {
    const [query, ...columns] = SAME_ROW[table];
    const highest = (database: DatabaseSync): number =>
      Number(database.prepare(`SELECT max(id) AS id FROM ${table}`).get()!.id);
    const highestTaken = this.store.withDatabase(highest);
    const isFree = (id: number): boolean => id > highestTaken || !this.#has(`${table} WHERE id = ?`, id);
    // Mail is listed in the order of its ids. Any other row keeps its id if it can, since a process may hold that.
    const isOrdered = table === "messages" || table === "copies";
    let last = 0, top = Math.max(highest(this.backup), highestTaken);
    const keys = isOrdered ? ["id", ...columns].join() : "*";
    for (const original of this.backup.prepare(`SELECT ${keys} FROM ${table} ORDER BY id`).iterate()) {
      const row = this.#translated(table, original as Row);
      let id = this.store.get<{ id: number }>(query, ...columns.map((column) => row[column]))?.id;
      if (id === undefined) {
        id = row.id as number;
        if (isOrdered) { for (id = Math.max(id, last + 1); !isFree(id);) id++; }
        else if (!isFree(id)) id = ++top;
        this.added[table].add(last = id);
      }
      this.#ids[table].set(row.id as number, id);
    }
  }

  /** A row of the backup, with the store's ids for the rows that it refers to. */
  #translated(table: string, original: Row): Row {
    const row = { ...original };
    for (const column in row) {
      const target = REFERENCES[column];
      if (target) row[column] = this.#ids[target].get(row[column] as number) ?? row[column]!;
    }
    if (table === "peers" && row.machineId !== null) {
      row.sessionId = (row.sessionId as string).replace(/@\d+$/, `@${row.machineId}`);
    }
    return row;
  }

  /** A row as it may be added today, or nothing if the store knows better. */
  #adapted(table: string, row: Row): Row | undefined {
    const isNewPeer = this.added.peers.has(row.peerId as number);
    switch (table) {
      case "machines":
        return this.#has("machines WHERE name = ? COLLATE NOCASE", row.name)
          ? { ...row, name: `${row.name}-${row.id}` }
          : row;
      case "messages":
        return row.key !== null && this.#has("messages WHERE senderId = ? AND key = ?", row.senderId, row.key)
          ? { ...row, key: null }
          : row;
      case "copies":
        return { ...row, leasedBy: null, previewed: 0 };
      case "registrations": {
        const holder = aliasOwner(this.store, row.brokerId as number, row.alias as string);
        if (!isNewPeer || !row.listed) return { ...row, listed: 0 };
        if (!holder || holder.machineId !== null) return row;
        this.#takeovers.push({ from: row.peerId as number, to: holder.id });
        return { ...row, listed: 0 };
      }
      case "turn_states":
        // No turn, dialog or failure of the backup's time is still going on.
        if (!isNewPeer) return undefined;
        return row.state === "ended" ? row : { ...row, state: "idle", blockedSince: null, details: "{}" };
      case "waits":
        return isNewPeer ? row : undefined;
      case "asks":
        // A to-do that the store has may have left its holder since.
        return this.added.messages.has(row.messageRow as number) ||
            !this.#has("todos WHERE messageRow = ?", row.messageRow)
          ? row
          : undefined;
      case "team_members":
        return this.#brokersWithTeams.has(row.brokerId as number) ? undefined : row;
      case "claims":
        return undefined; // They have been released since, or are in the store already.
      case "room_people":
        // Whoever has left a room since, or was put out of it, stays out.
        return this.added.rooms.has(row.roomId as number) ? row : undefined;
      case "room_posts":
        return this.#has("room_posts WHERE roomId = ? AND ts = ? AND body = ?", row.roomId, row.ts, row.body)
          ? undefined
          : row;
      case "outbox":
        return this.#outboxRow(row);
      default:
        return row;
    }
  }

  #outboxRow(row: Row): Row | undefined {
    const item: OutboxItem = JSON.parse(row.item as string);
    if (item.type === "mail") item.peerId = this.#ids.peers.get(item.peerId)!;
    if (this.added.machines.has(row.machineId as number)) return { ...row, item: JSON.stringify(item) };
    // The link has moved on, so mail that the store had lost goes to the end of the queue.
    const message = this.store.get<{ id: number }>("SELECT id FROM messages WHERE messageId = ?", row.messageId);
    if (message && this.added.messages.has(message.id)) enqueue(this.store, row.machineId as number, item);
  }

  #has(rows: string, ...parameters: (Row[string] | undefined)[]): boolean {
    return this.store.get(`SELECT 1 FROM ${rows}`, ...parameters) !== undefined;
  }
}

function perTable<T>(make: () => T): Record<Numbered, T> {
  return Object.fromEntries(NUMBERED.map((table) => [table, make()])) as Record<Numbered, T>;
}
