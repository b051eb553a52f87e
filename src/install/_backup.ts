import { readEntry, sameContent } from "./_disk.ts";
import type { Site } from "./_survey.ts";

/**
 * Writes a backup out beside its file. It is for when the user has put something new there, so that the backup can
 * neither go back nor stay in the manifest.
 */
export function rescueBackup(site: Site): Site[] {
  const after = site.receipts.at(-1)?.original;
  if (!after) return [];
  for (let copy = 1;; copy++) {
    const path = `${site.real}.c2c-backup-${copy}`, before = readEntry(path);
    if (before && !sameContent(before, after)) continue;
    const note = `Holds what was at "${site.path}" before c2c was installed`;
    return [{ path, real: path, before, after: before ?? after, steps: [], receipts: [], note }];
  }
}

/** Whether the user replaced or edited a file that c2c owns. */
export function isTakenOver({ before, receipts }: Site): boolean {
  const isOwned = receipts.some(({ steps, original, written }) =>
    ["file", "link", "absent"].includes(steps[0]!.type) && !sameContent(original, written)
  );
  const isKnown = receipts.some(({ original, written }) =>
    sameContent(before, written) || sameContent(before, original)
  );
  return isOwned && before !== undefined && !isKnown;
}
