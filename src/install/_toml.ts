import { parse, TomlError } from "smol-toml";
import { addItem, removeItem } from "./_lists.ts";
import { MAX_DEPTH, type Syntax, SyntaxProblem, tooDeep } from "./_syntax.ts";
import { indentAt, insertAt, lineNumber, nextLine, ownLines, splice, withGapAbove } from "./_text.ts";
import { type Item, outline, type Section } from "./_toml_outline.ts";
import { childrenOf, isTable, type KeyPath, nest, startsWith } from "./_values.ts";

/** TOML. New tables get headers, unless their parent is written inline. */
export const toml: Syntax = {
  parse(text: string): unknown {
    try {
      const root = parse(text, { maxDepth: MAX_DEPTH, integersAsBigInt: "asNeeded" });
      // The parser's limit does not count the parts of a dotted key.
      let level: unknown[] = [root];
      for (let depth = 0; level.length > 0; depth++, level = level.flatMap(childrenOf)) {
        if (depth > MAX_DEPTH) throw tooDeep(lineNumber(text, Math.max(text.search(/^(?:[^.\n]*\.){50}/m), 0)));
      }
      return root;
    } catch (error) {
      if (!(error instanceof TomlError)) throw error;
      // The rest of the message quotes the file, which may hold secrets.
      const reason = error.message.split("\n")[0]!.replace("Invalid TOML document: ", "");
      if (reason.includes("excessively nested")) throw tooDeep(error.line);
      throw new SyntaxProblem(`it is not valid TOML (${reason})`, error.line);
    }
  },

  offsetOf(text: string, at: KeyPath): number {
    const sections = outline(text);
    return [...sections, ...itemsOf(sections)].find((part) => startsWith(part.at, at))?.start ?? 0;
  },

  add(text: string, at: KeyPath, value: unknown): string {
    const sections = outline(text), parent = at.slice(0, -1);
    const holder = itemsOf(sections).findLast((item) => startsWith(parent, item.at));
    if (holder) {
      const item = typeof at.at(-1) === "number" ? inline(value) : pair(at.slice(holder.at.length), value);
      return addItem(text, { ...holder.value, items: holder.items! }, { render: () => item });
    }
    if (needsHeader(value)) return addSections(text, sections, { at, value });
    for (const section of sections.filter((section) => startsWith(parent, section.at))) {
      const sibling = section.pairs.findLast((item) => startsWith(item.at, parent));
      const line = `${pair(at.slice(section.at.length), value)}\n`;
      if (sibling) return insertAt(text, nextLine(text, sibling.end), indentAt(text, sibling.start) + line);
      // A directive such as #:schema has to stay first.
      if (parent.length === 0) return insertAt(text, text.match(/^(?:#:.*\r?\n)*/)![0].length, line);
      if (section.at.length === parent.length) return insertAt(text, nextLine(text, section.end), line);
    }
    return addSections(text, sections, { at: parent, value: nest(at.slice(-1), value) });
  },

  replace(text: string, at: KeyPath, value: unknown): string {
    const item = itemsOf(outline(text)).find((item) => item.at.length === at.length && startsWith(item.at, at));
    return item ? splice(text, item.value, inline(value)) : toml.add(toml.remove(text, at), at, value);
  },

  remove(text: string, at: KeyPath): string {
    const sections = outline(text);
    const holder = itemsOf(sections).findLast((item) => startsWith(at.slice(0, -1), item.at));
    if (holder) {
      const items = holder.items!, isDoomed = (item: Item): boolean => startsWith(item.at, at);
      const rest = removeItem(text, { ...holder.value, items }, items.findIndex(isDoomed));
      return items.filter(isDoomed).length > 1 ? toml.remove(rest, at) : rest;
    }
    const parts = sections.flatMap((section) => [section, ...section.pairs]).filter((part) => startsWith(part.at, at));
    return parts.reduceRight((rest, part) => {
      const lines = ownLines(rest, part);
      return splice(rest, lines && "pairs" in part ? withGapAbove(rest, lines) : lines ?? part, "");
    }, text);
  },
};

function itemsOf(sections: Section[]): Item[] {
  const flatten = (item: Item): Item[] => [item, ...(item.items ?? []).flatMap(flatten)];
  return sections.flatMap((section) => section.pairs).flatMap(flatten);
}

// A TOML header has no array index, so the subtables of an array item must come right after that item.
function addSections(text: string, sections: Section[], { at, value }: { at: KeyPath; value: unknown }): string {
  const isItem = typeof at.at(-1) === "number", parent = at.slice(0, -1);
  const kin = parent.length > 0 ? sections.findLast((section) => startsWith(section.at, parent)) : undefined;
  const offset = kin ? nextLine(text, (kin.pairs.at(-1) ?? kin).end) : text.length;
  const model = sections.slice(1).find((section) => section.pairs.length > 0)?.pairs[0];
  const indent = model ? indentAt(text, model.start) : "";
  const rendered = tables(at.filter((key) => typeof key === "string"), isItem ? [value] : value, indent);
  return insertAt(text, offset, offset === 0 ? rendered.slice(1) : rendered);
}

function needsHeader(value: unknown): boolean {
  return isTable(value) || (Array.isArray(value) && value.length > 0 && value.every(isTable));
}

function tables(at: KeyPath, value: unknown, indent: string): string {
  const isArray = Array.isArray(value);
  return (isArray ? value : [value]).map((table) => {
    const entries = Object.entries(table).filter(([, child]) => child !== undefined);
    const pairs = entries.filter(([, child]) => !needsHeader(child)).map(([k, v]) => `${indent}${pair([k], v)}\n`);
    const below = entries.filter(([, child]) => needsHeader(child)).map(([k, v]) => tables([...at, k], v, indent));
    const isImplied = !isArray && pairs.length === 0 && below.length > 0;
    const header = isArray ? `\n[[${dotted(at)}]]\n` : `\n[${dotted(at)}]\n`;
    return (isImplied ? "" : header) + pairs.join("") + below.join("");
  }).join("");
}

function dotted(at: KeyPath): string {
  return at.map((key) => /^[\w-]+$/.test(`${key}`) ? key : inline(key)).join(".");
}

function pair(at: KeyPath, value: unknown): string {
  return `${dotted(at)} = ${inline(value)}`;
}

function inline(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isTable(value)) return String(value).replace("Infinity", "inf").replace("NaN", "nan");
  const pairs = Object.entries(value).map(([key, child]) => pair([key], child));
  return pairs.length > 0 ? `{ ${pairs.join(", ")} }` : "{}";
}
