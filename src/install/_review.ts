// The final check of every install and uninstall. Anything removed or replaced is backed up, unless a plan or a
// manifest shows it to be c2c's. Each such loss, and each change of the user's that is kept, is reported in a note.
import { UserError } from "../util/errors.ts";
import { firstOf } from "../util/lists.ts";
import { planBackups } from "./_backup.ts";
import { blockIn, renderBlock } from "./_block.ts";
import { Config } from "./_config.ts";
import { type Entry, sameContent } from "./_disk.ts";
import { isUnedited, recordedSteps } from "./_files.ts";
import { except, membersOf } from "./_items.ts";
import type { EntryStep } from "./_manifest.ts";
import { isRulesStep, withoutRules } from "./_rules.ts";
import { isConfigStep } from "./_steps.ts";
import type { Site, Survey } from "./_survey.ts";
import { plainText } from "./_text.ts";
import { isTable, type KeyPath, same, startsWith, valueAt } from "./_values.ts";
import type { Edit } from "./plan.ts";

/** Gives each site its backups and its note. */
export function review(survey: Survey, { isInstall }: { isInstall: boolean }): void {
  for (const site of survey.sites) {
    const known = [...site.steps, ...recordedSteps([...site.receipts, ...survey.shared(site.steps)])];
    const lost = lostAt(site, known), kept = site.note ?? keptAt(site, { known, isInstall });
    const saved = [...lost ? [site.before!] : [], ...site.displaced ? [site.displaced] : []];
    site.backups = planBackups(saved, { source: site.real, folder: survey.backups });
    site.isKept = kept !== undefined;
    const displaced = site.displaced && "What was here before c2c was installed cannot go back";
    site.note = [kept, lost, displaced].filter(Boolean).join(". ") || undefined;
  }
}

function lostAt({ before, after }: Site, known: EntryStep[]): string | undefined {
  if (!before || sameContent(before, after) || isUnedited(before, known) || known.some(isRulesStep)) return undefined;
  if (!known.some((step) => step.type === "block" || isConfigStep(step))) return "It was not as c2c wrote it";
  const [old, now] = [configOf(before, known), configOf(after, known)], edits = editsOf(known);
  const keys = edits.filter((edit) => {
    const written = edits.filter(({ at }) => startsWith(edit.at, at)).map((one) =>
      valueAt(one.type === "set" ? one.value : one.type === "items" && one.items, edit.at.slice(one.at.length))
    );
    const [was, is] = [old?.get(edit.at), now?.get(edit.at)];
    const values = [is, ...written];
    if (edit.type === "items") {
      return except(membersOf(was, edit), values.flatMap((value) => membersOf(value, edit))).length > 0;
    }
    if (edits.some((one) => one.type === "set" && one.isDerived && same(one.at, edit.at))) return false;
    return leavesOf(was).some((at) => !values.some((value) => same(valueAt(value, at), valueAt(was, at))));
  }).map(({ at }) => at);
  const blocks = known.filter((step) => step.type === "block");
  const isBlockLost = blocks.some((step) => {
    const [was, is] = [before, after].map((entry) => blockIn(plainText(entry?.text ?? ""), step));
    return was !== undefined && was !== is && !blocks.some((one) => renderBlock(one) === was);
  });
  const names = [...isBlockLost ? [["c2c's block"]] : [], ...keys];
  return names.length > 0 ? `Not as c2c wrote it: ${listed(names)}` : undefined;
}

function keptAt(site: Site, { known, isInstall }: { known: EntryStep[]; isInstall: boolean }): string | undefined {
  const { before, after, steps, receipts } = site;
  if (!before || !after) return undefined;
  const reason = steps.map((step) => "keptBecause" in step ? step.keptBecause : undefined).find(Boolean);
  if (reason && !isInstall) return `Kept: ${reason}`;
  const rules = steps.find(isRulesStep);
  if (rules && withoutRules(after, rules, receipts)) {
    return isInstall && !plainText(after.text).includes(rules.text)
      ? "Kept your rules. Where you changed c2c's own, they are not brought up to date"
      : "Kept your rules";
  }
  if (!rules && steps.some(({ type }) => type === "file") && sameContent(before, after) && !isUnedited(after, known)) {
    return isInstall ? "Kept your file. To get c2c's, move yours away and install again" : "Kept your file";
  }
  const config = configOf(after, known);
  const keys = editsOf(steps).flatMap((edit): KeyPath[] => {
    const value = config?.get(edit.at);
    if (!isInstall) return edit.type === "set" && value !== undefined && !edit.ours?.(value) ? [edit.at] : [];
    if (edit.type === "set") return differences(value, edit.value).map((at) => [...edit.at, ...at]);
    if (edit.type === "unset") return [];
    const [present, wanted] = [membersOf(value, edit), membersOf(edit.items, edit)];
    const isDifferent = except(wanted, present).length > 0 ||
      except(present, wanted).some((member) => edit.ours?.(member.value));
    return isDifferent ? [edit.at] : [];
  });
  return keys.length > 0 ? `Kept your ${listed(keys)}` : undefined;
}

function editsOf(steps: EntryStep[]): Edit[] {
  return steps.filter(isConfigStep).flatMap(({ edits }) => edits);
}

function configOf(entry: Entry | undefined, steps: EntryStep[]): Config | undefined {
  const step = steps.find(isConfigStep);
  try {
    return step && entry && new Config(entry.text, step);
  } catch (error) {
    if (error instanceof UserError) return undefined; // A file that uninstall restores may be invalid.
    throw error;
  }
}

/** The key paths of every value inside `value` that is not a table. */
function leavesOf(value: unknown): KeyPath[] {
  if (!isTable(value)) return value === undefined ? [] : [[]];
  return Object.entries(value).flatMap(([key, child]) => leavesOf(child).map((at) => [key, ...at]));
}

function differences(a: unknown, b: unknown): KeyPath[] {
  if (!isTable(a) || !isTable(b)) return same(a, b) ? [] : [[]];
  return Object.keys({ ...a, ...b })
    .flatMap((key) => differences(valueAt(a, [key]), valueAt(b, [key])).map((at) => [key, ...at]));
}

function listed(keys: KeyPath[]): string {
  return firstOf([...new Set(keys.map((at) => at.join(".")))]);
}
