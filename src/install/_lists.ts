// Adds and removes list items by editing the text. The parser libraries only supply positions, because their own
// editors reformat an item's neighbours and drop comments beside it.
import { indentAt, insertAt, ownLines, type Span, splice } from "./_text.ts";

/** A bracketed, comma-separated list in JSON, TOML or YAML. The span includes the brackets. */
export interface List extends Span {
  items: Span[];
}

/** Renders an item on one line or, if given the indentation of its first line, on several. */
export type Render = (indent?: string) => string;

const BLANK_OR_COMMENT = /\s+|(?:\/\/|#)[^\r\n]*|\/\*[^]*?\*\//y;

function commaAfter(text: string, item: Span): number | undefined {
  let offset = BLANK_OR_COMMENT.lastIndex = item.end;
  while (BLANK_OR_COMMENT.test(text)) offset = BLANK_OR_COMMENT.lastIndex;
  return text[offset] === "," ? offset : undefined;
}

/** Adds a last item, laid out like the others. An empty list is spread over lines if there is an indentation `unit`. */
export function addItem(text: string, list: List, options: { render: Render; unit?: string }): string {
  const { render, unit } = options;
  const last = list.items.at(-1);
  const contentEnd = text.slice(0, list.end - 1).trimEnd().length;
  const closesOnOwnLine = text.slice(contentEnd, list.end).includes("\n");
  if (!last) {
    if (unit === undefined && !closesOnOwnLine) return insertAt(text, contentEnd, render());
    const outer = indentAt(text, list.start), indent = outer + (unit ?? "  ");
    return insertAt(text, contentEnd, `\n${indent}${render(indent)}${closesOnOwnLine ? "" : `\n${outer}`}`);
  }
  if (!text.slice(list.start, last.start).includes("\n")) return insertAt(text, last.end, `, ${render()}`);
  const indent = indentAt(text, last.start), line = `\n${indent}${render(indent)}`;
  if (commaAfter(text, last) !== undefined) return insertAt(text, contentEnd, `${line},`);
  return insertAt(insertAt(text, contentEnd, line), last.end, ",");
}

/** Removes one item and one comma, leaving any comments. */
export function removeItem(text: string, list: List, index: number): string {
  const item = list.items[index]!, previous = list.items[index - 1];
  const commaBehind = commaAfter(text, item);
  const comma = commaBehind ?? (previous && commaAfter(text, previous));
  const bare = comma === undefined ? text : text.slice(0, comma) + text.slice(comma + 1);
  const shift = comma !== undefined && comma < item.start ? 1 : 0;
  const span = { start: item.start - shift, end: item.end - shift };
  const inside = { start: list.start + 1, end: list.end - 1 - (text.length - bare.length) };
  if (bare.slice(inside.start, inside.end).trim().length === span.end - span.start) return splice(bare, inside, "");
  const lines = ownLines(bare, span);
  if (lines) return splice(bare, lines, "");
  if (commaBehind !== undefined && bare[span.end] === " ") span.end++;
  else if (bare[span.start - 1] === " ") span.start--;
  return splice(bare, span, "");
}
