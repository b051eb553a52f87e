import { escapeUntrustedLine } from "../util/escape.ts";
import { paint, type Style, terminalWidth } from "./style.ts";
import { cutTo, widthOf } from "./width.ts";

type Text = string | number | null | undefined;

/** A cell of a table. It may hold peers' text. */
export type Cell = Text | { text: Text; style?: Style };

const GAP = "  ";
const NARROWEST = 8;

/**
 * A table for a terminal, cut to its width. The first column is never cut, so that a name can always be copied. Columns
 * that are empty in every row are left out, and with no rows there is no table.
 */
export function grid(header: readonly string[], rows: readonly (readonly Cell[])[], width = terminalWidth()): string[] {
  if (rows.length === 0) return [];
  const body = rows.map((row) => row.map(normalised));
  const isUsed = (_: unknown, column: number): boolean => body.some((row) => row[column]?.text);
  const lines = [header.map((text) => normalised({ text, style: "dim" })), ...body].map((row) => row.filter(isUsed));
  const widths = lines[0]!.map((_, column) =>
    lines.reduce((most, row) => Math.max(most, widthOf(row[column]!.text)), 0)
  );
  const cap = widestThatFits(widths.slice(1), width - widths[0]! - GAP.length * (widths.length - 1));
  return lines.map((row) =>
    row.map(({ text, style }, column) => {
      const room = column === 0 ? widths[0]! : Math.min(widths[column]!, cap);
      const shown = cutTo(room, text);
      return paint(style, shown) + " ".repeat(room - widthOf(shown));
    }).join(GAP).trimEnd()
  );
}

function normalised(cell: Cell): { text: string; style?: Style } {
  const { text, style } = typeof cell === "object" && cell ? cell : { text: cell, style: undefined };
  return { text: escapeUntrustedLine(String(text ?? "").replace(/(?:\r?\n|\t)+/g, " ")), style };
}

/** Narrow columns keep their width, and the wide ones share the rest evenly. */
function widestThatFits(widths: readonly number[], room: number): number {
  for (const [index, width] of widths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(room / (widths.length - index));
    if (width > share) return Math.max(share, NARROWEST);
    room -= width;
  }
  return Infinity;
}
