/** What a pane shows. */
export interface Screen {
  lines: string[];
  /** The pane's lines with dim and italic text blanked, since clients show placeholders and suggestions that way. */
  solidLines: string[];
}

/** How to read one client's screen. */
export interface ScreenReader {
  /** Text that means a dialog is open, which Enter would answer. */
  dialog: RegExp;
  /** What is typed in the composer: empty for nothing, `undefined` if no composer is there for certain. */
  draft(screen: Screen): string | undefined;
}

// deno-lint-ignore no-control-regex
const ESCAPES = /\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\[[\d;?]*[A-Za-z]|([^\x1b]+)/g;

/** Reads a capture that has its SGR attributes. */
export function parseScreen(capture: string): Screen {
  let [text, solid] = ["", ""];
  const style = { dim: false, italic: false };
  for (const [, attributes, run] of capture.matchAll(ESCAPES)) {
    // A colour's own numbers must not pass for attributes.
    const codes = attributes?.replace(/(?<![^;])[345]8;(5;\d+|2;\d+;\d+;\d+)/g, "39").split(";").map(Number) ?? [];
    for (const code of codes) {
      if (code === 0 || code === 2 || code === 22) style.dim = code === 2;
      if (code === 0 || code === 3 || code === 23) style.italic = code === 3;
    }
    if (run === undefined) continue;
    text += run;
    solid += style.dim || style.italic ? run.replace(/[^\n]/g, " ") : run;
  }
  return { lines: text.split("\n"), solidLines: solid.split("\n") };
}

/**
 * Reads the lowest composer of the usual shape: a line that starts with `sign`, in a box or between rules, and all
 * lines down to the box's end. With more than `footerLines` of text below it, it is a part of the conversation.
 */
export function boxedDraft(
  { lines, solidLines }: Screen,
  sign: string,
  { footerLines = Infinity }: { footerLines?: number } = {},
): string | undefined {
  const isEdge = (line: string | undefined): boolean => /^\s*[╭╰┌└]?[─━▄▀]{3}/.test(line ?? "");
  const inner = (line: string): string => line.replace(/^\s*[│┃]?\s*/, "");
  const first = lines.findLastIndex((line, at) => inner(line).startsWith(sign) && isEdge(lines[at - 1]));
  const end = lines.findIndex((line, at) => at > first && isEdge(line));
  if (first < 0 || end < 0) return undefined;
  if (lines.slice(end + 1).filter((line) => line.trim()).length > footerLines) return undefined;
  const typed = solidLines.slice(first, end);
  typed[0] = typed[0]!.slice(lines[first]!.indexOf(sign) + sign.length);
  return typed.map((line) => line.replace(/^\s*[│┃]|[│┃]\s*$/g, "").trim()).join("\n").trim();
}
