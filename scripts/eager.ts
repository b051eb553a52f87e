import { parseAst } from "rollup/parseAst";

interface Node {
  type: string;
  start: number;
  end: number;
  [field: string]: unknown;
}

/**
 * Rewrites a module so that V8 compiles at once the functions that end at some offsets, and not each at its first call.
 * Deno caches what has been compiled before a module runs, so lazy functions are compiled again at every start. V8
 * takes brackets around a function as the hint.
 */
export function compiledEagerly(code: string, ends: ReadonlySet<number>): string {
  const statements = parseAst(code).body as unknown as Node[];
  const isDeclaration = (node: Node): boolean => node.type === "FunctionDeclaration" && ends.has(node.end);
  const rewrite = (node: Node, parent?: Node): string => {
    let text = "";
    let at = node.start;
    for (const child of childrenOf(node)) {
      if (child.start < at) continue; // The key and the value of `{ a }` are the same text.
      text += code.slice(at, child.start) + rewrite(child, node);
      at = child.end;
    }
    text += code.slice(at, node.end);
    const isMethod = parent?.type === "MethodDefinition" ||
      (parent?.type === "Property" && (parent.method || parent.kind !== "init"));
    return /FunctionExpression$/.test(node.type) && !isMethod && ends.has(node.end) ? `(${text})` : text;
  };
  // As variables they are no longer hoisted, so they go first.
  return [
    ...statements.filter(isDeclaration).map((node) => `var ${(node.id as Node).name}=(${rewrite(node)});`),
    ...statements.filter((node) => !isDeclaration(node)).map((node) => rewrite(node)),
  ].join("\n");
}

function childrenOf(node: Node): Node[] {
  const isNode = (value: unknown): value is Node => typeof (value as Node | null)?.type === "string";
  return Object.values(node).flat().filter(isNode).sort((a, b) => a.start - b.start || b.end - a.end);
}
