import { UserError } from "../util/errors.ts";
import { insertAt, isEditOf, lineNumber, plainText, type Span, splice, withGapAbove } from "./_text.ts";
import type { BlockStep } from "./plan.ts";

/** The lines that a step wants, markers included. */
export function renderBlock(step: BlockStep): string {
  return `${step.begin}\n${step.text.replace(/\n$/, "")}\n${step.end}\n`;
}

/** The first block that a text has under the step's markers, present or former. */
export function blockIn(text: string, step: BlockStep): string | undefined {
  const [span] = findBlocks(text, step);
  return span && text.slice(span.start, span.end).replace(/(?<!\n)$/, "\n");
}

/** The lines that the user added inside a block, if that block is an edited copy of one in `written`. */
export function linesAddedToBlock(text: string, step: BlockStep, written: BlockStep[]): string {
  const block = plainText(blockIn(text, step) ?? "");
  if (!written.some((old) => isEditOf(block, old.text))) return "";
  const known = new Set([step, ...written].flatMap((one) => one.text.split("\n")));
  return block.split("\n").slice(1, -2).filter((line) => line.trim() && !known.has(line)).map((line) => `${line}\n`)
    .join("");
}

/** Leaves `block` as the only one in a text, or none if it is `undefined`. */
export function putBlock(text: string, step: BlockStep, block: string | undefined): string {
  const spans = findBlocks(text, step);
  if (spans.length === 0 && block !== undefined) return insertAt(text, text.length, text ? `\n${block}` : block);
  return spans.reduceRight((rest, span, index) => {
    if (index > 0 || block === undefined) return splice(rest, withGapAbove(rest, span), "");
    return rest.slice(span.start, span.end).replaceAll("\r\n", "\n") === block ? rest : splice(rest, span, block);
  }, text);
}

function findBlocks(text: string, step: BlockStep): Span[] {
  const markers = [step, ...step.formerly ?? []], spans: Span[] = [];
  let open: { start: number; begin: string; end: string } | undefined;
  for (const { 0: line, index } of text.matchAll(/[^\n]+\n?/g)) {
    const opened = markers.find(({ begin }) => begin === line.trim());
    if (open?.end === line.trim()) {
      spans.push({ start: open.start, end: index + line.length });
      open = undefined;
    } else if (opened && open) break;
    else if (opened) open = { start: index, begin: opened.begin, end: opened.end };
  }
  if (!open) return spans;
  throw new UserError(
    `Cannot edit "${step.path}", line ${lineNumber(text, open.start)}: "${open.begin}" is never closed. ` +
      `Add the line "${open.end}" where c2c's text ends, then run the command again`,
  );
}
