/** A stretch of text, from `start` up to but not including `end`. */
export interface Span {
  start: number;
  end: number;
}

/** The line ending that a text uses. */
export function eolOf(text: string): string {
  return text.match(/\r?\n/)?.[0] ?? "\n";
}

/** `text` without a byte order mark. */
export function withoutBom(text: string): string {
  return text.replace(/^\uFEFF/, "");
}

/** `text` without a byte order mark, and with plain line endings. */
export function plainText(text: string): string {
  return withoutBom(text).replaceAll("\r\n", "\n");
}

/** Whether `text` still has most of the lines of `source`. */
export function isEditOf(text: string, source: string): boolean {
  const present = new Set(plainText(text).split("\n")), lines = [...new Set(source.split("\n"))].filter(Boolean);
  return lines.filter((line) => present.has(line)).length > lines.length / 2;
}

/**
 * Calls `edit` on the text with no byte order mark and with a final newline, then restores the file's original choice
 * of both.
 */
export function editBody(text: string, edit: (body: string) => string): string {
  const body = withoutBom(text);
  const isOpenEnded = body !== "" && !body.endsWith("\n");
  const whole = isOpenEnded ? body + eolOf(body) : body;
  const edited = edit(whole);
  if (edited === whole) return text;
  return text.slice(0, text.length - body.length) + (isOpenEnded ? edited.replace(/\r?\n$/, "") : edited);
}

/** Replaces a span with `insert`, whose lines take the text's own ending. */
export function splice(text: string, span: Span, insert: string): string {
  return text.slice(0, span.start) + insert.replace(/\r?\n/g, eolOf(text)) + text.slice(span.end);
}

/** Puts `insert` at an offset. */
export function insertAt(text: string, offset: number, insert: string): string {
  return splice(text, { start: offset, end: offset }, insert);
}

/** Where the line that holds `offset` starts. */
export function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
}

/** Where the line after the one that holds `offset` starts. */
export function nextLine(text: string, offset: number): number {
  return text.indexOf("\n", offset) + 1 || text.length;
}

/** The number of the line that holds `offset`, from 1. */
export function lineNumber(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}

/** The indentation of the line that holds `offset`. */
export function indentAt(text: string, offset: number): string {
  return text.slice(lineStart(text, offset), offset).match(/^[ \t]*/)![0];
}

/** Widens a span to whole lines, or gives `undefined` if other text shares those lines. */
export function ownLines(text: string, span: Span): Span | undefined {
  const start = lineStart(text, span.start), end = nextLine(text, span.end);
  return (text.slice(start, span.start) + text.slice(span.end, end)).trim() === "" ? { start, end } : undefined;
}

/** Widens whole lines to take in one empty line above them. */
export function withGapAbove(text: string, lines: Span): Span {
  const start = lineStart(text, Math.max(lines.start - 1, 0));
  return /^\r?\n$/.test(text.slice(start, lines.start)) ? { start, end: lines.end } : lines;
}
