import { getNodeValue, type Node, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import { addItem, type List, removeItem } from "./_lists.ts";
import { MAX_DEPTH, type Syntax, SyntaxProblem, tooDeep } from "./_syntax.ts";
import { indentAt, insertAt, lineNumber, type Span, splice } from "./_text.ts";
import { type KeyPath, nest } from "./_values.ts";

const LENIENT = { allowTrailingComma: true, allowEmptyContent: true };

// One install looks at a file several times, and Claude Code's can hold megabytes.
let longest: { text: string; tree: Node | undefined } | undefined;

/** JSON, with or without comments and trailing commas. */
export const json: Syntax = {
  parse(text: string): unknown {
    const root = treeOf(text);
    return root ? getNodeValue(root) : {};
  },

  offsetOf: (text, at) => nodeAt(text, at).offset,

  outline: (text) =>
    (treeOf(text)?.children ?? [])
      .map(({ children }) => ({ key: children![0]!.value, ...spanOf(children![1]!) })),

  add(text: string, at: KeyPath, value: unknown): string {
    const unit = unitOf(text), key = at.at(-1);
    const parent: Node | undefined = nodeAt(text, at.slice(0, -1));
    if (!parent) return insertAt(text, text.length, `${JSON.stringify(nest(at, value), null, unit)}\n`);
    const label = typeof key === "string" ? `${JSON.stringify(key)}: ` : "";
    return addItem(text, listOf(parent), { unit, render: (indent) => label + render(value, { unit, indent }) });
  },

  replace(text: string, at: KeyPath, value: unknown): string {
    const node = nodeAt(text, at);
    return splice(text, spanOf(node), render(value, { unit: unitOf(text), indent: indentAt(text, node.offset) }));
  },

  remove(text: string, at: KeyPath): string {
    const parent = nodeAt(text, at.slice(0, -1));
    return removeItem(text, listOf(parent), indexIn(parent, at.at(-1)!));
  },
};

/** Parses a text, and throws a {@link SyntaxProblem} if it is not valid. */
function treeOf(text: string): Node | undefined {
  if (text === longest?.text) return longest.tree;
  requireValid(text);
  const tree = parseTree(text, [], LENIENT);
  if (text.length >= (longest?.text.length ?? 0)) longest = { text, tree };
  return tree;
}

function requireValid(text: string): void {
  let depth = 0;
  const enter = (_offset: number, _length: number, line: number): void => {
    if (++depth > MAX_DEPTH) throw tooDeep(line + 1);
  };
  const leave = (): void => void depth--;
  visit(text, {
    onObjectBegin: enter,
    onArrayBegin: enter,
    onObjectEnd: leave,
    onArrayEnd: leave,
    onError(code, offset): void {
      // An error at the end of the file is reported on the last line that is not blank.
      const line = lineNumber(text, Math.min(offset, text.trimEnd().length));
      const words = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&").toLowerCase();
      throw new SyntaxProblem(`it is not valid JSON (${words})`, line);
    },
  }, LENIENT);
}

function nodeAt(text: string, at: KeyPath): Node {
  return at.reduce((node, key) => {
    const child = node.children![indexIn(node, key)]!;
    return child.type === "property" ? child.children![1]! : child;
  }, treeOf(text)!);
}

// Of two equal keys the last one counts, as it does for the clients.
function indexIn(node: Node, key: string | number): number {
  return typeof key === "number" ? key : node.children!.findLastIndex((pair) => pair.children![0]!.value === key);
}

function spanOf(node: Node): Span {
  return { start: node.offset, end: node.offset + node.length };
}

function listOf(node: Node): List {
  return { ...spanOf(node), items: node.children!.map(spanOf) };
}

function unitOf(text: string): string {
  return text.match(/^[ \t]+(?=")/m)?.[0] ?? "  ";
}

function render(value: unknown, layout: { unit: string; indent?: string }): string {
  if (layout.indent === undefined) return JSON.stringify(value);
  return JSON.stringify(value, null, layout.unit).replaceAll("\n", `\n${layout.indent}`);
}
