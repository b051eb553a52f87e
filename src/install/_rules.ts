// Edits a file of permission rules that c2c shares with the user. c2c replaces or removes only its own unedited rules.
import { type Entry, sameContent } from "./_disk.ts";
import { fileSteps, recordedSteps } from "./_files.ts";
import type { EntryStep, Receipt } from "./_manifest.ts";
import { editBody, eolOf, plainText } from "./_text.ts";
import type { FileStep } from "./plan.ts";

/** A step that writes a file of rules. */
export type RulesStep = FileStep & { ruleStart: string };

/** Whether a step writes a file of rules. */
export function isRulesStep(step: EntryStep): step is RulesStep {
  return step.type === "file" && step.ruleStart !== undefined;
}

/** The user's rules, and then c2c's. If the user has changed or removed one of c2c's, none is put back. */
export function withRules(entry: Entry | undefined, step: RulesStep, receipts: Receipt[]): Entry {
  const text = entry?.text ?? "", known = knownTexts(step, receipts), displaced = displacedRules(step, receipts);
  const present = new Set(rulesIn(text, step).map(meaningOf));
  const isWhole = (wanted: string): boolean =>
    rulesIn(wanted, step).map(meaningOf).every((rule) => rule === "" || present.has(rule));
  const isUndone = receipts.some(({ original, written }) =>
    sameContent(entry, original) && !sameContent(entry, written)
  );
  const hadOurs = receipts.length > 0 ? entry && !isUndone : step.ours?.(plainText(text));
  const isNarrowed = hadOurs && !known.some(isWhole);
  const isCurrent = isWhole(step.text) && known.every((old) => old === step.text);
  const parts = (body: string): string[] =>
    isNarrowed || isCurrent ? [displaced, body] : [displaced, without(body, step, known), step.text];
  return { kind: "file", text: rewrite(text, parts), mode: entry?.mode ?? 0o644 };
}

/** The user's rules alone; nothing, if there are none. */
export function withoutRules(entry: Entry | undefined, step: RulesStep, receipts: Receipt[]): Entry | undefined {
  const known = knownTexts(step, receipts);
  const text = rewrite(entry?.text ?? "", (body) => [displacedRules(step, receipts), without(body, step, known)]);
  return plainText(text).trim() === "" ? undefined : { kind: "file", text, mode: entry?.mode ?? 0o644 };
}

function knownTexts(step: RulesStep, receipts: Receipt[]): string[] {
  return [step, ...fileSteps(recordedSteps(receipts))].map(({ text }) => text);
}

// A receipt with no `ruleStart` is from an install that replaced the whole file, so the user's rules survive only in
// that receipt.
function displacedRules(step: RulesStep, receipts: Receipt[]): string {
  const original = receipts.find(({ steps }) => !steps.some(isRulesStep))?.original;
  return without(plainText(original?.text ?? ""), step, knownTexts(step, receipts));
}

function rewrite(text: string, partsOf: (body: string) => string[]): string {
  return editBody(text, (body) => {
    const plain = plainText(body), parts = partsOf(plain).filter((part) => part.trim() !== "");
    const whole = [...new Set(parts)].map((part) => part.replace(/(?<!\n)$/, "\n")).join("\n");
    return whole === plain ? body : whole.replaceAll("\n", eolOf(body));
  });
}

/** A text without the rules of `known` and their heading. Comments that the user put among them stay. */
function without(text: string, step: RulesStep, known: string[]): string {
  const rules = new Set(known.flatMap((old) => rulesIn(old, step)).map(meaningOf).filter(Boolean));
  const headings = new Set(known.flatMap((old) => old.split("\n")).filter(isComment));
  const rest = rulesIn(text, step).flatMap((lines) =>
    lines.filter((line) => isComment(line) ? !headings.has(line) : !rules.has(meaningOf(lines)))
  );
  return rest.join("\n").trim().replace(/(?<=.)$/, "\n");
}

/** Splits a text into the lines of each rule. The first group holds any lines before the first rule. */
function rulesIn(text: string, { ruleStart }: RulesStep): string[][] {
  const start = new RegExp(ruleStart), rules: string[][] = [[]];
  for (const line of plainText(text).split("\n")) {
    if (start.test(line)) rules.push([]);
    rules.at(-1)!.push(line);
  }
  return rules;
}

function meaningOf(lines: string[]): string {
  return lines.filter((line) => !isComment(line)).map((line) => line.trim()).filter(Boolean).join("\n");
}

function isComment(line: string): boolean {
  return line.trimStart().startsWith("#");
}
