import { mayInteract } from "./_changes.ts";
import { type ConflictFiles, describe } from "./_describe.ts";
import type { Objects } from "./_objects.ts";
import { standingOf, type Work } from "./_on_base.ts";

type Pair = readonly [Work, Work];

const NONE: ConflictFiles = { files: [] };

/** Where two worktrees conflict in work that `base` does not have yet. Without a base, it is a plain merge. */
export function conflictBetween(objects: Objects, pair: Pair, base?: string): Promise<ConflictFiles> {
  const [ours, theirs] = pair;
  if (ours.tree === theirs.tree) return Promise.resolve(NONE);
  const inputs = ["pair", base, ours.tree, ...ours.parents, "and", theirs.tree, ...theirs.parents];
  return objects.once(
    inputs,
    async () => (base && await mergeOnBase(objects, pair, base)) || mergePlainly(objects, pair),
  );
}

/** What two clones' views of one branch have in them: the later view, made to follow the earlier if it does not. */
export async function laterOf(objects: Objects, one?: string, other?: string): Promise<string | undefined> {
  if (!one || !other) return one ?? other;
  const [shared] = await objects.mergeBases(one, [other]);
  if (shared === one || shared === other) return shared === one ? other : one;
  // A shallow clone hides how the two are related. Otherwise they are views of different projects.
  if (!shared && !objects.place.view) return undefined;
  return objects.commit(await objects.newest([one, other]), [one, other]);
}

/** It gives `undefined` if either side is unrelated to the base. */
async function mergeOnBase(objects: Objects, pair: Pair, base: string): Promise<ConflictFiles | undefined> {
  const [ours, theirs] = await Promise.all(pair.map((work) => standingOf(objects, work, base)));
  if (!ours || !theirs) return undefined;
  const shared = await sharedCommits(objects, pair, base);
  if (shared.length === 0 && !mayInteract(ours.unmergedWork, theirs.unmergedWork)) return NONE;
  // Where one branch is stacked on the other, both start from what they share, itself brought up to date.
  const starts = await Promise.all(shared.map(async (commit) => {
    const standing = await standingOf(objects, { tree: commit, parents: [commit] }, base);
    return standing ? objects.commit(await standing.onBase(), [commit, base]) : commit;
  }));
  const trees = await Promise.all([ours.onBase(), theirs.onBase()]);
  if (await areApart(objects, starts, trees)) return NONE;
  const [one, other] = await Promise.all(trees.map((tree) => objects.commit(tree, starts[0] ? starts : [base])));
  return describe(objects, await objects.merge(one!, other!), [pair[0].tree, pair[1].tree]);
}

async function mergePlainly(objects: Objects, pair: Pair): Promise<ConflictFiles> {
  const [one, other] = await Promise.all(pair.map(({ tree, parents }) => objects.commit(tree, parents)));
  const starts = await commonAncestors(objects, pair);
  if (starts.length === 0 || await areApart(objects, starts, pair.map(({ tree }) => tree))) return NONE;
  return describe(objects, await objects.merge(one!, other!));
}

/** The latest commits that both sides have, and the base has not. */
async function sharedCommits(objects: Objects, pair: Pair, base: string): Promise<string[]> {
  if (pair.some(({ parents }) => parents.every((parent) => parent === base))) return [];
  const [ours, theirs] = await Promise.all(pair.map(({ parents }) => objects.commitsBeyond(base, parents)));
  if (ours!.isDisjointFrom(theirs!)) return [];
  return (await commonAncestors(objects, pair)).filter((commit) => ours!.has(commit));
}

async function commonAncestors(objects: Objects, [{ tree, parents }, theirs]: Pair): Promise<string[]> {
  return objects.mergeBases(parents.length === 1 ? parents[0]! : await objects.commit(tree, parents), theirs.parents);
}

/** Whether the paths that two trees have changed since their one common start show that they cannot conflict. */
async function areApart(objects: Objects, starts: readonly string[], trees: readonly string[]): Promise<boolean> {
  if (starts.length !== 1) return false;
  const [ours, theirs] = await Promise.all(trees.map((tree) => objects.changes(starts[0]!, tree)));
  return !mayInteract(ours!, theirs!);
}
