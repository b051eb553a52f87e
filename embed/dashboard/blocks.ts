/** A part of a message: ordinary text, code, or a unified diff. */
export interface Block {
  type: "text" | "code" | "diff";
  lines: string[];
}

const OPENING_FENCE = /^ {0,8}(`{3,}|~{3,}(?!~))([^`]*)$/;
const DIFF_START = /^(diff --git |@@ -\d+(,\d+)? \+\d)/;
const DIFF_LINE =
  /^([-+ \\]|@@ |diff --git |index \w+\.\.|(new|old|deleted) (file )?mode |rename (from|to) |similarity )/;

/** Divides a message at its code fences, and at diffs that have none. Only the fences themselves are left out. */
export function blocksOf(text: string): Block[] {
  const lines = text.split(/\r?\n/), blocks: Block[] = [];
  const endOf = (start: number, isEnd: (line: string) => boolean): number => {
    while (start < lines.length && !isEnd(lines[start]!)) start++;
    return start;
  };
  const startsDiff = (at: number): boolean =>
    DIFF_START.test(lines[at] ?? "") || Boolean(lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ "));
  for (let at = 0; at < lines.length;) {
    const [, fence, language] = OPENING_FENCE.exec(lines[at]!) ?? [];
    if (fence && at + 1 < lines.length) {
      const end = endOf(at + 1, (line) => /^(`+|~+)$/.test(line.trim()) && line.trim().startsWith(fence));
      const isDiff = ["diff", "patch"].includes(language!.trim()) || startsDiff(at + 1);
      blocks.push({ type: isDiff ? "diff" : "code", lines: lines.slice(at + 1, end) });
      at = end + 1;
    } else if (startsDiff(at)) {
      const end = endOf(at, (line) => !DIFF_LINE.test(line));
      blocks.push({ type: "diff", lines: lines.slice(at, end) });
      at = end;
    } else {
      if (blocks.at(-1)?.type !== "text") blocks.push({ type: "text", lines: [] });
      blocks.at(-1)!.lines.push(lines[at++]!);
    }
  }
  return blocks;
}

/** What a line of a diff is. */
export function roleOf(line: string): "added" | "removed" | "context" | "header" {
  if (/^(\+\+\+|---) /.test(line)) return "header";
  return line[0] === "+" ? "added" : line[0] === "-" ? "removed" : line[0] === " " || !line ? "context" : "header";
}
