import { blockIn, putBlock, renderBlock } from "./_block.ts";
import { Config } from "./_config.ts";
import { type Entry, sameContent } from "./_disk.ts";
import { applyEdit, type History, stripEdit, undoEdit } from "./_edits.ts";
import type { EntryStep, Receipt } from "./_manifest.ts";
import { editBody, withoutBom } from "./_text.ts";
import { same } from "./_values.ts";
import type { ConfigStep, Edit } from "./plan.ts";

type Slot = Entry | undefined;

/** Whether a step edits a config. */
export function isConfigStep(step: EntryStep): step is ConfigStep {
  return step.type === "json" || step.type === "toml" || step.type === "yaml";
}

/** What a step makes of an entry. `receipts` are those of earlier installs at the same path. */
export function applyStep(entry: Slot, step: EntryStep, receipts: Receipt[]): Slot {
  switch (step.type) {
    case "file":
      return { kind: "file", text: step.text, mode: step.mode ?? entry?.mode ?? 0o644 };
    case "link":
      return { kind: "link", text: step.target };
    case "absent":
      return entry?.kind === "file" && step.ours(entry.text) ? undefined : entry;
    case "block":
      return editText(entry, 0o644, (body) => putBlock(body, step, renderBlock(step)));
    default: {
      const earlier = receipts.filter(({ steps }) => steps.some(isConfigStep)).map((old) => historyOf(old, step));
      return editConfig(entry, step, (config, edit) => applyEdit(config, edit, earlier));
    }
  }
}

/** An entry without what a receipt's steps did to it, and with what the user did since. */
export function undoSteps(entry: Slot, receipt: Receipt): Slot {
  const { original, written } = receipt;
  if (sameContent(original, written)) return entry;
  const undone = receipt.steps.reduceRight((rest, step) => {
    if (step.type === "absent") return rest ?? original;
    if (step.type === "file" || step.type === "link") return !rest || sameContent(rest, written) ? original : rest;
    if (!rest) return rest;
    if (step.type === "block") {
      const old = blockIn(withoutBom(original?.text ?? ""), step);
      return editText(rest, 0o644, (body) => blockIn(body, step) ? putBlock(body, step, old) : body);
    }
    const history = historyOf(receipt, step);
    return editConfig(rest, { ...step, edits: step.edits.toReversed() }, (config, e) => undoEdit(config, e, history));
  }, entry);
  return !original && !sameContent(undone, entry) && isHollow(undone) ? undefined : undone;
}

/** An entry without what the steps recognise as c2c's, for when there is no receipt. */
export function stripSteps(entry: Slot, steps: EntryStep[]): Slot {
  const stripped = steps.reduce((rest, step) => {
    if (!rest || step.type === "absent") return rest;
    if (step.type === "block") return editText(rest, 0o644, (body) => putBlock(body, step, undefined));
    if (isConfigStep(step)) return editConfig(rest, step, stripEdit);
    const isOurs = sameContent(rest, applyStep(rest, step, [])) || (step.type === "file" && step.ours?.(rest.text));
    return isOurs ? undefined : rest;
  }, entry);
  return !sameContent(stripped, entry) && isHollow(stripped) ? undefined : stripped;
}

/** What would be at a path without the installs that `receipts` record. `steps` lend their recognisers. */
export function withoutInstall(entry: Slot, receipts: Receipt[], steps: EntryStep[]): Slot {
  const edits = steps.filter(isConfigStep).flatMap((step) => step.edits);
  const recognising = (edit: Edit): Edit => ({ ...edit, ours: edits.find(({ at }) => same(at, edit.at))?.ours! });
  const exact = receipts.findLast(({ written, original }) =>
    sameContent(entry, written) || sameContent(entry, original)
  );
  if (exact) {
    const isModeTheirs = entry && entry.kind === exact.original?.kind && entry.mode !== exact.written?.mode;
    return isModeTheirs ? { ...exact.original!, mode: entry.mode } : exact.original;
  }
  return receipts.reduceRight((rest, receipt) => {
    const steps = receipt.steps.map((old) => isConfigStep(old) ? { ...old, edits: old.edits.map(recognising) } : old);
    return undoSteps(rest, { ...receipt, steps });
  }, entry);
}

function isHollow(entry: Slot): boolean {
  return entry?.kind === "file" && ["", "{}"].includes(entry.text.replace(/\s/g, ""));
}

function historyOf({ original, written }: Receipt, step: ConfigStep): History {
  return { original: new Config(original?.text ?? "", step), written: new Config(written?.text ?? "", step) };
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
