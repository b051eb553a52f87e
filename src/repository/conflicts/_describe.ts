// Turns what git could not merge into paths and lines of the files that each side really has.
import { decode } from "./_bytes.ts";
import type { Change, Changes } from "./_changes.ts";
import { differencesOf, mapRange } from "./_line_maps.ts";
import { linesOf, splitSides } from "./_markers.ts";
import { mayHaveMarkers, type Merge, type Unmerged } from "./_merge_output.ts";
import type { Objects } from "./_objects.ts";
import type { Conflict, Excerpt, FileConflict } from "./findings.ts";
import { MAX_EXCERPT_BYTES, MAX_EXCERPT_LINES, MAX_FILES, MAX_HUNKS } from "./limits.ts";

/** The files of a conflict. */
export type ConflictFiles = Pick<Conflict, "files" | "moreFiles">;

/** A file as one side really has it. */
interface Original {
  path: string;
  id?: string;
}

/** An unmerged path, and the file that it came from on each side that has one. */
interface Traced {
  unmerged: Unmerged;
  originals: (Original | undefined)[];
}

/**
 * Describes a merge's conflicts. `originals` are the two sides as they are, where the commits that were merged have had
 * the base merged into them first.
 */
export async function describe(objects: Objects, merge: Merge, originals = merge.commits): Promise<ConflictFiles> {
  if (merge.unmerged.length === 0) return { files: [] };
  const [between, ...toOriginals] = await Promise.all([
    objects.changes(...merge.commits),
    ...merge.commits.map((commit, side) => objects.changes(commit, originals[side]!, { findRenames: true })),
  ]);
  const byPath = new Map<string, Traced>();
  for (const unmerged of merge.unmerged.slice(0, 10 * MAX_FILES)) {
    const traced = toOriginals.map((toOriginal, side) => trace(unmerged, { side, between: between!, toOriginal }));
    const path = (traced[0] ?? traced[1])?.path ?? unmerged.path;
    if (!byPath.has(path)) byPath.set(path, { unmerged, originals: traced });
  }
  const shown = [...byPath].sort(([a], [b]) => a < b ? -1 : 1).slice(0, MAX_FILES);
  const files = shown.map(([path, { unmerged: { kind }, originals: [, theirs] }]): FileConflict => ({
    path: decode(path),
    ...theirs && theirs.path !== path && { theirPath: decode(theirs.path) },
    kind,
    hunks: [],
  }));
  await addHunks(objects, merge, shown.map(([, traced], index) => ({ ...traced, file: files[index]! })));
  const moreFiles = byPath.size - files.length + Math.max(merge.unmerged.length - 10 * MAX_FILES, 0);
  return moreFiles > 0 ? { files, moreFiles } : { files };
}

/** Follows an unmerged path back through the other side's renames, and then through the base's. */
function trace(
  unmerged: Unmerged,
  steps: { side: number; between: Changes; toOriginal: Changes },
): Original | undefined {
  const { side, between, toOriginal } = steps;
  const idIn = (change?: Change): string | undefined => (side === 0 ? change?.before : change?.after)?.id;
  const staged = (side === 0 ? unmerged.ours : unmerged.theirs)?.id;
  if (!staged && !unmerged.renamedTo) return undefined;
  const holdsIt = (path: string): boolean => idIn(between.files.get(path)) === staged;
  const path = unmerged.renamedTo?.[side] ?? unmerged.involved.find(holdsIt) ?? between.files.keys().find(holdsIt) ??
    unmerged.path;
  const change = toOriginal.files.get(path);
  return { path: change?.renamedTo ?? path, id: change ? change.after?.id : idIn(between.files.get(path)) };
}

async function addHunks(objects: Objects, merge: Merge, all: (Traced & { file: FileConflict })[]): Promise<void> {
  const texts = all.filter(({ unmerged, originals }) => mayHaveMarkers(unmerged) && originals.every((one) => one?.id));
  if (texts.length === 0) return;
  const merged = await objects.changes(merge.commits[0], merge.tree);
  const idsOf = ({ unmerged, originals }: Traced): string[] => [
    merged.files.get(unmerged.path)?.after?.id ?? unmerged.ours!.id,
    ...originals.map((original) => original!.id!),
  ];
  const contents = await objects.contents(texts.flatMap(idsOf));
  const marked = texts.filter((each) => idsOf(each).every((id) => contents.has(id))).map((each) => {
    const [text, ...originals] = idsOf(each).map((id) => contents.get(id)!);
    return { file: each.file, originals, sides: splitSides(text!, merge.commits) };
  });
  // The merged file also holds the changes that did merge, which shift its lines.
  const differences = await differencesOf(
    objects,
    marked.flatMap(({ sides, originals }) =>
      sides.map(({ lines }, side): [string, string] => [lines.join(""), originals[side]!])
    ),
  );
  marked.forEach(({ file, originals, sides }, index) => {
    const [ours, theirs] = sides.map(({ ranges }, side) => {
      const lines = linesOf(originals[side]!);
      return ranges.slice(0, MAX_HUNKS).map((range) => excerpt(lines, mapRange(range, differences[2 * index + side]!)));
    });
    file.hunks = theirs!.map((each, at) => ({ ours: ours![at]!, theirs: each }));
  });
}

function excerpt(lines: readonly string[], [start, end]: [number, number]): Excerpt {
  const whole = lines.slice(start, Math.min(end, start + MAX_EXCERPT_LINES)).join("");
  const text = decode(whole.slice(0, MAX_EXCERPT_BYTES)).replace(/\r\n/g, "\n").replace(/\n$/, "");
  const isCut = end - start > MAX_EXCERPT_LINES || whole.length > MAX_EXCERPT_BYTES;
  // A copy, since a slice would keep the whole file in memory.
  return { start: start + 1, count: end - start, text: structuredClone(text), ...isCut && { isCut } };
}
