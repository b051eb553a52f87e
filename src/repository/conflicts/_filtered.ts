import { decode, fields } from "./_bytes.ts";
import { entryAt } from "./_files.ts";
import type { Disk } from "./_selection.ts";

/**
 * Those of these files that differ from the index only because a filter, such as that of Git LFS, has checked them out.
 * Git compares the contents of a file that is as new as the index, and without the filter they never match.
 */
export async function onlyFiltered({ root, git }: Disk, paths: Set<string>, indexTime: Date): Promise<Set<string>> {
  const older = [...paths].filter((path) => (entryAt(`${root}/${decode(path)}`)?.mtime ?? Infinity) <= indexTime);
  if (older.length === 0) return new Set();
  const rows = fields(await git(["check-attr", "-z", "--stdin", "filter"], { input: `${older.join("\0")}\0` }));
  const filtered = new Set(rows.filter((_, at) => at % 3 === 0 && !["unspecified", "unset"].includes(rows[at + 2]!)));
  if (filtered.size === 0) return filtered;
  const touched = await git(["diff-files", "-z", "--name-only", "--ignore-submodules=all"]);
  return filtered.difference(new Set(fields(touched)));
}
