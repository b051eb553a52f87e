// Tells, for a whole file that c2c writes, whether what lies there is c2c's, an edit of it, or the user's own.
import { type Entry, sameContent } from "./_disk.ts";
import type { EntryStep, Receipt } from "./_manifest.ts";
import { isEditOf, plainText } from "./_text.ts";
import type { FileStep } from "./plan.ts";

/** The steps that write a whole file. */
export function fileSteps(steps: EntryStep[]): FileStep[] {
  return steps.filter((step) => step.type === "file");
}

/** The steps that some receipts record. */
export function recordedSteps(receipts: Receipt[]): EntryStep[] {
  return receipts.flatMap(({ steps }) => steps);
}

/** Whether an entry is just what one of the steps writes. Git or an editor may have changed its line endings. */
export function isUnedited(entry: Entry, steps: EntryStep[]): boolean {
  return steps.some((step) =>
    entry.kind === "link"
      ? step.type === "link" && step.target === entry.text
      : step.type === "file" && plainText(step.text) === plainText(entry.text)
  );
}

/** Whether an entry began as a file that some c2c wrote, however it was edited since. */
export function isCopy({ text }: Entry, steps: EntryStep[]): boolean {
  return fileSteps(steps).some((step) => step.ours?.(text) || isEditOf(text, step.text));
}

/** Whether the existing file is kept instead of the one that the steps would write. */
export function takesPrecedence(entry: Entry, steps: EntryStep[]): boolean {
  if (isUnedited(entry, steps)) return false;
  const files = fileSteps(steps), roles = files.map(({ role }) => role);
  if (roles.includes("guard")) return !files.some(({ ours }) => ours?.(entry.text));
  return roles.includes("advice") && !isCopy(entry, steps);
}

/** Whether the user replaced or edited a file that an install had put there. */
export function isTakenOver(entry: Entry | undefined, receipts: Receipt[]): boolean {
  const isOwned = receipts.some(({ steps, original, written }) =>
    ["file", "link", "absent"].includes(steps[0]!.type) && !sameContent(original, written)
  );
  const isKnown = receipts.some(({ original, written }) => sameContent(entry, written) || sameContent(entry, original));
  return isOwned && entry !== undefined && !isKnown;
}
