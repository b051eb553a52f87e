import type { Entry } from "./_changes.ts";
import type { ConflictKind } from "./findings.ts";

/** A path that git could not merge. */
export interface Unmerged {
  /** Its path in the merged tree. */
  path: string;
  kind: ConflictKind;
  ours?: Entry;
  theirs?: Entry;
  /** Its paths on the two sides, where each has renamed it in its own way. */
  renamedTo?: [string, string];
  /** Every path that the conflict involves. */
  involved: string[];
}

/** The outcome of merging two commits. */
export interface Merge {
  commits: readonly [string, string];
  /** The result, with conflict markers in its files. */
  tree: string;
  unmerged: Unmerged[];
}

type Stages = (Entry | undefined)[];

interface Message {
  type: string;
  paths: string[];
}

/** Reads what `git merge-tree --write-tree -z` prints. */
export function parseMerge(output: string, commits: readonly [string, string]): Merge {
  const parts = output.split("\0"), stagesOf = new Map<string, Stages>(), messagesOf = new Map<string, Message[]>();
  let at = 1;
  for (; parts[at]; at++) {
    const [, mode, id, stage, path] = /^(\d+) (\w+) (\d)\t([^]*)/.exec(parts[at]!)!;
    if (!stagesOf.has(path!)) stagesOf.set(path!, []);
    stagesOf.get(path!)![Number(stage)] = { mode: mode!, id: id! };
  }
  // Each message is a count, that many paths, a type and a sentence. Advice on submodules may follow the last.
  for (at++; /^\d+$/.test(parts[at] ?? ""); at += Number(parts[at]) + 3) {
    const paths = parts.slice(at + 1, at + 1 + Number(parts[at])), type = parts[at + 1 + paths.length]!;
    if (!type.startsWith("CONFLICT")) continue;
    for (const path of paths) messagesOf.set(path, [...messagesOf.get(path) ?? [], { type, paths }]);
    // Where it is unclear what a folder was renamed to, no file is left unmerged.
    if (!paths.some((path) => stagesOf.has(path))) stagesOf.set(paths[0]!, []);
  }
  const unmerged = [...stagesOf].map(([path, stages]): Unmerged => {
    const messages = messagesOf.get(path) ?? [];
    const [, ours, theirs] = messages.find(({ type }) => type.includes("rename/rename"))?.paths ?? [];
    return {
      path,
      kind: kindOf(stages, messages),
      ours: stages[2],
      theirs: stages[3],
      renamedTo: ours && theirs ? [ours, theirs] : undefined,
      involved: [path, ...messages.flatMap(({ paths }) => paths)],
    };
  });
  return { commits, tree: parts[0]!, unmerged };
}

/** Whether both sides have an ordinary file, in which git may have put conflict markers. */
export function mayHaveMarkers({ kind, ours, theirs }: Unmerged): boolean {
  return kind !== "binary" && [ours, theirs].every((entry) => entry?.mode.startsWith("100"));
}

function kindOf(stages: Stages, messages: readonly Message[]): ConflictKind {
  const says = (pattern: RegExp): boolean => messages.some(({ type }) => pattern.test(type));
  if (says(/file\/directory|distinct/)) return "type";
  if (says(/rename/)) return "rename";
  if (stages.some((entry) => entry?.mode === "160000")) return "submodule";
  if (says(/modify\/delete/)) return "modify/delete";
  if (says(/binary/)) return "binary";
  return stages[1] ? "content" : "add/add";
}
