import type { ConflictRow, Overlaps } from "../operations/peers/overlaps.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { firstOf } from "../util/lists.ts";

type Row = Overlaps & { alias: string; repo_path?: string };

/** Whom a conflict is with. This is peers' text. */
export function otherSideOf(conflict: ConflictRow): string {
  return conflict.with?.join(", ") ?? `branch ${conflict.base}`;
}

/** What an agent holds and is queued for, or nothing. This is peers' text. */
export function claimsText({ claims, queued_for }: Overlaps): string {
  return [claims && firstOf(claims), queued_for && `queued for ${firstOf(queued_for)}`].filter(Boolean).join("; ");
}

/** A line for each conflict, and one for each agent's claims. */
export function overlapLines(rows: readonly Row[]): string[] {
  return rows.flatMap((row, index) => {
    const isAbove = (alias: string): boolean =>
      rows.slice(0, index).some((other) => other.alias === alias && other.repo_path === row.repo_path);
    const conflicts = (row.conflicts ?? []).filter((conflict) => !conflict.with?.every(isAbove)).map((conflict) => {
      const files = firstOf(conflict.files, { total: conflict.files.length + (conflict.more_files ?? 0) });
      return `${row.alias} conflicts with ${otherSideOf(conflict)} in ${files}`;
    });
    const claims = claimsText(row);
    return claims ? [...conflicts, `${row.alias} ${row.claims ? "claims" : "is"} ${claims}`] : conflicts;
  }).map(escapeUntrustedLine);
}
