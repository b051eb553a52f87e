import { type CST, isCollection, isNode, isPair, isScalar, type ParsedNode, parseDocument } from "yaml";
import { MAX_DEPTH, SyntaxProblem, tooDeep } from "./_syntax.ts";
import { lineNumber, type Span } from "./_text.ts";
import { childrenOf, isTable } from "./_values.ts";

/** A key with its value, an item with its dash, or the whole document. */
export interface Entry extends Span {
  key: string | number;
  /** Just after its colon or its dash. */
  afterMark: number;
  /** Missing where nothing is written after the mark. */
  value?: Span;
  /** Its value is laid out by indentation. */
  isBlock: boolean;
  /** Missing unless its value is a mapping or a sequence, written out here. */
  entries?: Entry[];
}

// As PyYAML reads it: `on` is a boolean, `<<` merges, and of two equal keys the last one counts.
const DIALECT = { version: "1.1", uniqueKeys: false, prettyErrors: false, logLevel: "error" } as const;

/** Parses YAML. A key with no value counts as absent, since that is what commenting out its children leaves. */
export function meaningOf(text: string): unknown {
  const document = parseDocument(text, DIALECT), [error] = document.errors;
  if (error) {
    const line = lineNumber(text, Math.min(error.pos[0], text.trimEnd().length));
    if (error.code === "RESOURCE_EXHAUSTION") throw tooDeep(line);
    // The message may quote the file, which may hold secrets.
    throw new SyntaxProblem(`it is not valid YAML (${error.code.replaceAll("_", " ").toLowerCase()})`, line);
  }
  let root: unknown;
  try {
    root = document.toJS() ?? {};
  } catch {
    const line = lineNumber(text, Math.max(text.search(/\s\*\S|<<:/), 0) + 1);
    throw new SyntaxProblem("it is not valid YAML (an alias or a merge is unresolved, or repeated too often)", line);
  }
  // Level by level, since an alias can make a value hold itself.
  let level = [root];
  for (let depth = 0; level.length > 0; depth++, level = [...new Set(level.flatMap(childrenOf))]) {
    if (depth > MAX_DEPTH) throw tooDeep(1);
    for (const table of level.filter(isTable)) {
      for (const key of Object.keys(table)) if (table[key] === null) delete table[key];
    }
  }
  return root;
}

/** Where everything in a valid text is written. */
export function outline(text: string): Entry {
  const { contents } = parseDocument(text, { ...DIALECT, keepSourceTokens: true });
  return entryOf(contents, { key: "", start: 0, afterMark: 0 });
}

function entryOf(node: ParsedNode | null, place: Pick<Entry, "key" | "start" | "afterMark">): Entry {
  if (!node || node.range[0] === node.range[1]) return { ...place, end: place.afterMark, isBlock: false };
  const isBlock = node.srcToken!.type.startsWith("block-"), entries = entriesOf(node);
  // A block's own range takes in the comments after it.
  const end = (isBlock ? entries?.at(-1)?.end : undefined) ?? node.range[1] - (isBlock ? 1 : 0);
  return { ...place, end, value: { start: node.range[0], end }, isBlock, entries };
}

function entriesOf(node: ParsedNode): Entry[] | undefined {
  if (!isCollection(node)) return undefined;
  const sources = (node.srcToken as CST.BlockSequence).items;
  const dashes = sources.flatMap(({ start }) => start.filter(({ type }) => type === "seq-item-ind"));
  return node.items.map((item, index) => {
    if (!isPair(item)) {
      const dash = dashes[index]?.offset, start = dash ?? item.range[0];
      return entryOf(item, { key: index, start, afterMark: dash === undefined ? start : dash + 1 });
    }
    const { key, value, srcToken } = item;
    const colon = srcToken?.sep?.find(({ type }) => type === "map-value-ind");
    return entryOf(isNode(value) ? value : null, {
      key: String(isScalar(key) ? key.value : key),
      start: key.range[0],
      afterMark: colon ? colon.offset + 1 : key.range[1],
    });
  });
}
