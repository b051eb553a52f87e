import { TomlDocument } from "@decimalturn/toml-patch";
import type { Span } from "./_text.ts";
import type { KeyPath } from "./_values.ts";

/** A `key = value` pair, or an item of an inline array. */
export interface Item extends Span {
  at: KeyPath;
  value: Span;
  /** The items of an inline table or array. */
  items?: Item[];
}

/** A header, which the span covers, and the pairs below it. The first section has no header. */
export interface Section extends Span {
  at: KeyPath;
  pairs: Item[];
}

// The library does not export the types of its tree.
interface Node {
  type: string;
  loc: Record<"start" | "end", { line: number; column: number }>;
  key: Node;
  item: Node;
  items?: Node[];
  value: unknown;
}

/** Where everything in a valid TOML text is written. */
export function outline(text: string): Section[] {
  const lineStarts = [0, ...Array.from(text.matchAll(/\n/g), (match) => match.index + 1)];
  const spanOf = ({ loc: { start, end } }: Node): Span => ({
    start: lineStarts[start.line - 1]! + start.column,
    end: lineStarts[end.line - 1]! + end.column,
  });
  const itemOf = (node: Node, parent: KeyPath, index: number): Item => {
    const isPair = node.type === "KeyValue";
    const at = [...parent, ...(isPair ? node.key.value as string[] : [index])];
    const value = isPair ? node.value as Node : node;
    const items = value.items?.filter((child) => child.type !== "Comment").map(({ item }, i) => itemOf(item, at, i));
    return { at, start: spanOf(node).start, end: spanOf(value).end, value: spanOf(value), items };
  };
  const pairsOf = (nodes: Node[], at: KeyPath): Item[] =>
    nodes.filter((node) => node.type === "KeyValue").map((node) => itemOf(node, at, 0));

  const blocks = new TomlDocument(text).cst as unknown as Node[];
  const sections: Section[] = [{ at: [], start: 0, end: 0, pairs: pairsOf(blocks, []) }];
  const lastIndices = new Map<string, number>();
  for (const block of blocks.filter((node) => node.type.startsWith("Table"))) {
    const at: KeyPath = [], keys = block.key.item.value as string[];
    for (const [depth, key] of keys.entries()) {
      at.push(key);
      const id = JSON.stringify(at);
      if (block.type === "TableArray" && depth === keys.length - 1) {
        lastIndices.set(id, (lastIndices.get(id) ?? -1) + 1);
      }
      if (lastIndices.has(id)) at.push(lastIndices.get(id)!);
    }
    sections.push({ at, ...spanOf(block.key), pairs: pairsOf(block.items!, at) });
  }
  return sections;
}
