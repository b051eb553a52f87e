// Removes the last traces of deleted rows from a SQLite file. `VACUUM` would, but Deno allows it only to a program
// that has every permission. Call each function inside a transaction, on a connection from `openDatabase`.
import type { DatabaseSync } from "node:sqlite";

const FILLER_PAGES = 1024;

/** Overwrites the free pages, which hold whatever was deleted by a connection without `secure_delete`. */
export function zeroFreePages(database: DatabaseSync): void {
  const freePages = (): number => database.prepare("PRAGMA freelist_count").get()!.freelist_count as number;
  if (freePages() === 0) return;
  const pageBytes = database.prepare("PRAGMA page_size").get()!.page_size as number;
  database.exec("CREATE TABLE filler (zeros BLOB)");
  const fill = database.prepare("INSERT INTO filler VALUES (zeroblob(?))");
  for (let left; (left = freePages()) > 0;) fill.run(Math.min(left, FILLER_PAGES) * pageBytes);
  database.exec("DROP TABLE filler");
}

/** The names of a database's own tables. */
export function tablesOf(database: DatabaseSync): string[] {
  return database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'").all()
    .map(({ name }) => name as string);
}

/**
 * Writes a table and its indexes anew, with the same rows and row ids. A row that SQLite has moved between pages may
 * have left a copy in the unused part of one, which `secure_delete` does not reach.
 */
export function rewriteTable(database: DatabaseSync, table: string): void {
  const hasRowIds = database.prepare("SELECT wr FROM pragma_table_list(?)").get(table)!.wr === 0;
  const names = database.prepare("SELECT name FROM pragma_table_info(?)").all(table).map(({ name }) => `"${name}"`);
  const columns = [...hasRowIds ? ["rowid"] : [], ...names].join();
  database.exec(`CREATE TEMP TABLE kept AS SELECT ${columns} FROM "${table}";
    DELETE FROM "${table}";
    INSERT INTO "${table}" (${columns}) SELECT * FROM temp.kept;
    DROP TABLE temp.kept`);
}
