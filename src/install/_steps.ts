import { blockIn, linesAddedToBlock, putBlock, renderBlock } from "./_block.ts";
import { Config } from "./_config.ts";
import { type Entry, sameContent } from "./_disk.ts";
import { applyEdit, type History, stripEdit, undoEdit } from "./_edits.ts";
import { isUnedited, recordedSteps, takesPrecedence } from "./_files.ts";
import type { EntryStep, Receipt } from "./_manifest.ts";
import { isRulesStep, withoutRules, withRules } from "./_rules.ts";
import { editBody, withoutBom } from "./_text.ts";
import { same, startsWith } from "./_values.ts";
import type { BlockStep, ConfigStep, Edit } from "./plan.ts";

type Slot = Entry | undefined;

/** Whether a step edits a config. */
export function isConfigStep(step: EntryStep): step is ConfigStep {
  return step.type === "json" || step.type === "toml" || step.type === "yaml";
}

/** Returns the entry as it is after a step. `receipts` are those of earlier installs at the same path. */
export function applyStep(entry: Slot, step: EntryStep, receipts: Receipt[]): Slot {
  switch (step.type) {
    case "file":
      if (isRulesStep(step)) return withRules(entry, step, receipts);
      if (entry && takesPrecedence(entry, [step, ...recordedSteps(receipts)])) return entry;
      return { kind: "file", text: step.text, mode: step.mode ?? entry?.mode ?? 0o644 };
    case "link":
      return { kind: "link", text: step.target };
    case "absent":
      return entry?.kind === "file" && step.ours(entry.text) ? undefined : entry;
    case "block": {
      if (isKept(step)) return entry;
      const written = recordedSteps(receipts).filter((old) => old.type === "block");
      const block = (body: string): string => renderBlock(step) + linesAddedToBlock(body, step, written);
      return editText(entry, 0o644, (body) => putBlock(body, step, block(body)));
    }
    default: {
      const earlier = receipts.filter(({ steps }) => steps.some(isConfigStep));
      let isInPlace: boolean | undefined;
      const past = {
        installs: earlier.map((old) => historyOf(old, step)),
        isInPlace: () => isInPlace ??= earlier.some((old) => !sameContent(undoSteps(entry, old), entry)),
      };
      return editConfig(entry, step, (config, edit) => applyEdit(config, edit, past));
    }
  }
}

/** Undoes a receipt's steps on an entry, keeping any changes that the user has made since. */
export function undoSteps(entry: Slot, receipt: Receipt): Slot {
  const { original, written } = receipt;
  if (sameContent(original, written)) return entry;
  const undone = receipt.steps.reduceRight((rest, step) => {
    if (step.type === "absent") return rest ?? original;
    if (step.type === "file" || step.type === "link") return !rest || sameContent(rest, written) ? original : rest;
    if (!rest) return rest;
    if (step.type === "block") {
      const old = blockIn(withoutBom(original?.text ?? ""), step);
      const left = (body: string): string | undefined =>
        (old ?? "") + linesAddedToBlock(body, step, [step]) || undefined;
      return editText(rest, 0o644, (body) => blockIn(body, step) ? putBlock(body, step, left(body)) : body);
    }
    const history = historyOf(receipt, step);
    return editConfig(rest, { ...step, edits: step.edits.toReversed() }, (config, e) => undoEdit(config, e, history));
  }, entry);
  return !original && !sameContent(undone, entry) && isEmptyFile(undone) ? undefined : undone;
}

/** Removes from an entry whatever the steps recognise as c2c's. Used when there is no receipt. */
export function stripSteps(entry: Slot, steps: EntryStep[]): Slot {
  const stripped = steps.reduce((rest, step) => {
    if (!rest || step.type === "absent" || isKept(step)) return rest;
    if (step.type === "block") {
      return editText(rest, 0o644, (body) => putBlock(body, step, linesAddedToBlock(body, step, [step]) || undefined));
    }
    if (isConfigStep(step)) return editConfig(rest, step, stripEdit);
    if (isRulesStep(step)) return withoutRules(rest, step, []);
    return isUnedited(rest, [step]) || (step.type === "file" && step.ours?.(rest.text)) ? undefined : rest;
  }, entry);
  return !sameContent(stripped, entry) && isEmptyFile(stripped) ? undefined : stripped;
}

/**
 * What would be at a path without the installs that `receipts` record. Stored receipts have no `ours` functions, so
 * those of `steps` are used.
 */
export function withoutInstall(entry: Slot, receipts: Receipt[], steps: EntryStep[]): Slot {
  const kept = steps.filter((step): step is BlockStep => step.type === "block" && isKept(step));
  const exact = receipts.findLast(({ written, original }) =>
    sameContent(entry, written) || sameContent(entry, original)
  );
  if (exact && kept.length === 0) {
    const isModeTheirs = entry && entry.kind === exact.original?.kind && entry.mode !== exact.written?.mode;
    return isModeTheirs ? { ...exact.original!, mode: entry.mode } : exact.original;
  }
  const rules = steps.find(isRulesStep);
  if (rules) return withoutRules(entry, rules, receipts);
  const edits = steps.filter(isConfigStep).flatMap((step) => step.edits);
  const recognising = (edit: Edit): Edit => ({ ...edit, ours: edits.find(({ at }) => same(at, edit.at))?.ours! });
  const undone = receipts.reduceRight((rest, receipt) => {
    const steps = receipt.steps.filter((old) => old.type !== "block" || !kept.some(({ begin }) => begin === old.begin))
      .map((old) => isConfigStep(old) ? { ...old, edits: old.edits.map(recognising) } : old);
    return undoSteps(rest, { ...receipt, steps });
  }, entry);
  return stripSteps(undone, finerSteps(steps, receipts));
}

/**
 * The edits that lie inside a file or value that a receipt records as a whole. Once the user has changed that file or
 * value, only these narrower edits can find c2c's part of it.
 */
function finerSteps(steps: EntryStep[], receipts: Receipt[]): EntryStep[] {
  const units = recordedSteps(receipts).flatMap((old) =>
    old.type === "file"
      ? [[]]
      : isConfigStep(old)
      ? old.edits.filter(({ type }) => type === "set").map((e) => e.at)
      : []
  );
  const isFiner = ({ at }: Edit): boolean => units.some((unit) => at.length > unit.length && startsWith(at, unit));
  return steps.filter(isConfigStep).map((step) => ({ ...step, edits: step.edits.filter(isFiner) }))
    .filter(({ edits }) => edits.length > 0);
}

/** Whether uninstall is to leave what a step wrote. */
export function isKept(step: EntryStep): boolean {
  return "keptBecause" in step && step.keptBecause !== undefined;
}

function isEmptyFile(entry: Slot): boolean {
  return entry?.kind === "file" && ["", "{}"].includes(entry.text.replace(/\s/g, ""));
}

function historyOf({ original, written, steps }: Receipt, step: ConfigStep): History {
  return {
    original: new Config(original?.text ?? "", step),
    written: new Config(written?.text ?? "", step),
    edits: steps.filter(isConfigStep).flatMap(({ edits }) => edits),
  };
}

function editText(entry: Slot, newMode: number, edit: (body: string) => string): Slot {
  const text = editBody(entry?.text ?? "", edit);
  return entry || text ? { kind: "file", text, mode: entry?.mode ?? newMode } : undefined;
}

// A new config is private, because its client will put keys in it.
function editConfig(entry: Slot, step: ConfigStep, action: (config: Config, edit: Edit) => void): Slot {
  return editText(entry, 0o600, (body) => {
    const config = new Config(body, step);
    for (const edit of step.edits) action(config, edit);
    return config.text;
  });
}
