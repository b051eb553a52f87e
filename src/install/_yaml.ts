import { addItem, removeItem } from "./_lists.ts";
import type { Syntax } from "./_syntax.ts";
import { insertAt, lineStart, nextLine, ownLines, splice } from "./_text.ts";
import { childrenOf, isTable, type KeyPath } from "./_values.ts";
import { type Entry, meaningOf, outline } from "./_yaml_outline.ts";

const KEYWORD = /^(?:y|n|yes|no|on|off|true|false|null)$/i;

/** YAML. A value that comes only from an alias or a merge key has no text of its own, so editing it does nothing. */
export const yaml: Syntax = {
  parse: meaningOf,

  offsetOf: (text, at) => trail(text, at).at(-1)!.start,

  add(text: string, at: KeyPath, value: unknown): string {
    const entries = trail(text, at), parent = entries[at.length - 1], key = at.at(-1)!;
    if (!parent) return text;
    const vacant = entries[at.length];
    if (vacant) return fill(text, vacant, { value, isInBlock: parent.isBlock });
    if (!parent.entries) {
      return at.length === 1 && !parent.value ? insertAt(text, text.length, block(key, value, layoutOf(text))) : text;
    }
    if (parent.isBlock) {
      const layout = layoutOf(text, parent.entries[0]);
      return insertAt(text, nextLine(text, parent.end), block(key, value, layout));
    }
    const item = typeof key === "number" ? inline(value) : `${inline(key)}: ${inline(value)}`;
    if (parent.entries.length === 0) return insertAt(text, parent.value!.start + 1, item);
    return addItem(text, { ...parent.value!, items: parent.entries }, { render: () => item });
  },

  replace(text: string, at: KeyPath, value: unknown): string {
    const entry = trail(text, at)[at.length];
    return entry ? fill(text, entry, { value, isInBlock: false }) : text;
  },

  remove(text: string, at: KeyPath): string {
    const [parent, entry] = trail(text, at).slice(at.length - 1);
    if (!parent?.entries || !entry) return text;
    const items = parent.entries;
    if (!parent.isBlock) return removeItem(text, { ...parent.value!, items }, items.indexOf(entry));
    const rest = withoutEntry(text, entry);
    if (items.length > 1 || at.length === 1) return rest;
    // With nothing under it, the parent would be null.
    return insertAt(rest, parent.afterMark, typeof entry.key === "number" ? " []" : " {}");
  },
};

/** The document and the entries that lead to `at`, as far as they are written out. */
function trail(text: string, at: KeyPath): Entry[] {
  const found = [outline(text)];
  for (const key of at) {
    const entry = found.at(-1)!.entries?.findLast((entry) => entry.key === key);
    if (!entry) break;
    found.push(entry);
  }
  return found;
}

// Comments below the removed entry are unindented to its column, or a block scalar above would absorb them as text.
function withoutEntry(text: string, entry: Entry): string {
  const { indent } = layoutOf(text, entry), lines = ownLines(text, entry), after = nextLine(text, entry.end);
  const kept = lines ? "" : text.slice(entry.end, after).replace(/^[ \t]+/, "");
  const below = text.slice(after).match(/^(?:[ \t]*(?:#.*)?\r?\n)*/)![0];
  const moved = below.replace(/^ +(?=#)/gm, (lead) => lead.slice(0, indent.length));
  return splice(text, { start: (lines ?? entry).start, end: after + below.length }, kept + moved);
}

function fill(text: string, entry: Entry, { value, isInBlock }: { value: unknown; isInBlock: boolean }): string {
  if (entry.value && !entry.isBlock) return splice(text, entry.value, inline(value));
  if (isInBlock && childrenOf(value).length > 0) {
    return insertAt(text, nextLine(text, entry.afterMark), children(value, layoutOf(text, entry)));
  }
  const end = text[entry.end - 1] === "\r" ? entry.end - 1 : entry.end;
  return splice(text, { start: entry.afterMark, end }, ` ${inline(value)}`);
}

interface Layout {
  indent: string;
  unit: string;
}

function layoutOf(text: string, sibling?: Entry): Layout {
  const column = sibling ? sibling.start - lineStart(text, sibling.start) : 0;
  return { indent: " ".repeat(column), unit: text.match(/^ +(?=[\w"'])/m)?.[0] ?? "  " };
}

function block(key: string | number, value: unknown, layout: Layout): string {
  const label = layout.indent + (typeof key === "number" ? "-" : `${inline(key)}:`);
  if (childrenOf(value).length === 0) return `${label} ${inline(value)}\n`;
  if (typeof key === "number") return `${label} ${children(value, { ...layout, unit: "  " }).trimStart()}`;
  return `${label}\n${children(value, layout)}`;
}

function children(value: unknown, { indent, unit }: Layout): string {
  const entries = Array.isArray(value) ? [...value.entries()] : definedEntries(value as object);
  return entries.map(([key, child]) => block(key, child, { indent: indent + unit, unit })).join("");
}

function inline(value: unknown): string {
  if (typeof value === "string") {
    return /^[a-z][\w-]*$/i.test(value) && !KEYWORD.test(value) ? value : JSON.stringify(value);
  }
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isTable(value)) return value instanceof Date ? value.toISOString() : String(value);
  return `{${definedEntries(value).map(([key, child]) => `${inline(key)}: ${inline(child)}`).join(", ")}}`;
}

function definedEntries(table: object): [string, unknown][] {
  return Object.entries(table).filter(([, child]) => child !== undefined);
}
