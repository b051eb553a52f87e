import { fields } from "./_bytes.ts";
import { foldersAbove } from "./_selection.ts";

/** What a tree has at a path. */
export interface Entry {
  mode: string;
  id: string;
}

/** How one file differs between two trees. */
export interface Change {
  before?: Entry;
  after?: Entry;
  /** Its new path, where renames were looked for. */
  renamedTo?: string;
}

/** How one tree differs from another. */
export interface Changes {
  files: Map<string, Change>;
  /** The folders that have gone, and so may have been renamed. */
  removedFolders: Set<string>;
}

const FOLDER = "040000";

/** Reads what `git diff-tree -r -t -z` prints. */
export function parseChanges(output: string): Changes {
  const files = new Map<string, Change>(), removedFolders = new Set<string>(), parts = fields(output);
  const entry = (mode: string, id: string): Entry | undefined => mode === "000000" ? undefined : { mode, id };
  for (let at = 0; at < parts.length;) {
    const [oldMode, newMode, oldId, newId, status] = parts[at++]!.slice(1).split(" ");
    const path = parts[at++]!, renamedTo = status!.startsWith("R") ? parts[at++] : undefined;
    if (oldMode === FOLDER && status === "D") removedFolders.add(path);
    if (oldMode === FOLDER || newMode === FOLDER) continue;
    files.set(path, { before: entry(oldMode!, oldId!), after: entry(newMode!, newId!), renamedTo });
  }
  return { files, removedFolders };
}

/**
 * Whether two sets of changes to one tree could conflict. A rename is a removal and an addition here, so that takes a
 * shared path, or a change below what the other side has made a file or has removed.
 */
export function mayInteract(one: Changes, other: Changes): boolean {
  const reaches = (from: Changes, { files, removedFolders }: Changes): boolean =>
    from.files.keys().some((path) =>
      files.has(path) || foldersAbove(path).some((folder) => files.has(folder) || removedFolders.has(folder))
    );
  return one.files.size > 0 && other.files.size > 0 && (reaches(one, other) || reaches(other, one));
}
