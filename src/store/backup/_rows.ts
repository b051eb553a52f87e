// Rows are moved one by one, since Deno allows `ATTACH` and `VACUUM INTO` only to a program with every permission.
import type { DatabaseSync } from "node:sqlite";

/** A row of any table. */
export type Row = Record<string, string | number | Uint8Array | null>;

/** The tables whose `id` other rows refer to. Each comes after those that its own identity depends on. */
export const NUMBERED = ["brokers", "machines", "peers", "rooms", "messages", "copies"] as const;

/** One of {@link NUMBERED}. */
export type Numbered = typeof NUMBERED[number];

/** The table whose ids a column holds, in whichever table the column is. */
export const REFERENCES: Readonly<Record<string, Numbered>> = {
  brokerId: "brokers",
  mergedInto: "brokers",
  machineId: "machines",
  peerId: "peers",
  senderId: "peers",
  askerId: "peers",
  assigneeId: "peers",
  ownerId: "peers",
  targetId: "peers",
  parentId: "peers",
  successorId: "peers",
  roomId: "rooms",
  messageRow: "messages",
  unreadToldThrough: "copies",
};

/** The columns of a table. */
export function columnsOf(database: DatabaseSync, table: string): string[] {
  return database.prepare("SELECT name FROM pragma_table_info(?)").all(table).map(({ name }) => name as string);
}

/** Every row of a table, read as far as the caller goes. */
export function rowsOf(database: DatabaseSync, table: string): Iterable<Row> {
  return database.prepare(`SELECT * FROM ${table} NOT INDEXED`).iterate() as Iterable<Row>;
}

/** Gives a function that adds a row to a table, unless a row with its key is there, and says whether it did. */
export function inserter(database: DatabaseSync, table: string): (row: Row) => boolean {
  const columns = columnsOf(database, table);
  const insert = database.prepare(`INSERT INTO ${table} VALUES (${columns.map(() => "?")}) ON CONFLICT DO NOTHING`);
  return (row) => insert.run(...columns.map((column) => row[column] ?? null)).changes > 0;
}
