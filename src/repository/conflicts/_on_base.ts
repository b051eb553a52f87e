// Brings work up to date with the base, so that what is left of it is what has not been merged yet.
import { type Changes, mayInteract } from "./_changes.ts";
import { splitSides } from "./_markers.ts";
import { mayHaveMarkers, type Merge } from "./_merge_output.ts";
import type { Objects, Replacement } from "./_objects.ts";

/** A tree, and the commits that it follows. */
export interface Work {
  tree: string;
  parents: readonly string[];
}

/** How some work stands to a base. */
export interface Standing {
  /** What it has changed since the last commit that the two share. */
  changed: Changes;
  /** What the base has changed since then. */
  incoming: Changes;
  /** Their merge, if that has conflicts. */
  conflicted?: Merge;
  /** How {@link onBase} differs from the base. */
  unmergedWork: Changes;
  /** The tree with the base merged in. Where the two conflict, it has the base's side. */
  onBase(): Promise<string>;
}

const SQUASHES_TRIED = 5;

/** Compares work with a base. It gives `undefined` if their histories are unrelated. */
export function standingOf(objects: Objects, work: Work, base: string): Promise<Standing | undefined> {
  const { tree, parents } = work;
  return objects.once(["standing", base, tree, ...parents], async () => {
    const [fork, ...otherForks] = await objects.mergeBases(base, parents);
    if (!fork) return undefined;
    const [changed, incoming] = await Promise.all([objects.changes(fork, tree), objects.changes(fork, base)]);
    const merged = async (): Promise<Merge> => objects.merge(await objects.commit(tree, parents), base);
    if (otherForks.length === 0 && !mayInteract(changed, incoming)) {
      const onBase = async (): Promise<string> => incoming.files.size === 0 ? tree : (await merged()).tree;
      return { changed, incoming, unmergedWork: changed, onBase };
    }
    const merge = await merged(), isClean = merge.unmerged.length === 0;
    const isSquashed = !isClean && await wasSquashed(objects, { commit: merge.commits[0], changed, fork, base });
    const result = isClean ? merge.tree : isSquashed ? base : await takeTheirs(objects, merge);
    const conflicted = isClean || isSquashed ? undefined : merge;
    const unmergedWork = await objects.changes(base, result);
    return { changed, incoming, conflicted, unmergedWork, onBase: () => Promise.resolve(result) };
  });
}

/** Whether an earlier commit of the base brought in all of this work, which the base has changed again since. */
async function wasSquashed(
  objects: Objects,
  { commit, changed, fork, base }: { commit: string; changed: Changes; fork: string; base: string },
): Promise<boolean> {
  const candidates = (await objects.history(fork, base))
    .filter((each) => each.commit !== base && changed.files.keys().every((path) => each.paths.has(path)));
  for (const candidate of candidates.slice(0, SQUASHES_TRIED)) {
    const { tree, unmerged } = await objects.merge(commit, candidate.commit);
    if (unmerged.length === 0 && (await objects.changes(candidate.commit, tree)).files.size === 0) return true;
  }
  return false;
}

/** Resolves every conflict for the second side: hunk by hunk in a text, and otherwise for the whole file. */
async function takeTheirs(objects: Objects, { tree, commits, unmerged }: Merge): Promise<string> {
  const { files } = await objects.changes(tree, commits[1]);
  const texts = unmerged.filter((each) => each.kind !== "rename" && mayHaveMarkers(each));
  const contents = await objects.contents(texts.flatMap(({ path }) => files.get(path)?.before?.id ?? []));
  const replacements = new Map<string, Replacement>();
  for (const path of unmerged.flatMap(({ involved }) => involved)) {
    if (files.has(path)) replacements.set(path, files.get(path)!.after);
  }
  for (const { path, theirs } of texts) {
    const [, side] = splitSides(contents.get(files.get(path)?.before?.id ?? "") ?? "", commits);
    if (side.ranges.length > 0) replacements.set(path, { mode: theirs!.mode, content: side.lines.join("") });
  }
  return objects.edit(tree, replacements);
}
