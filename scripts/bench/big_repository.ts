import { join } from "node:path";
import { sleep } from "../../src/util/wait.ts";
import type { Bus } from "./bus.ts";

/** How large a repository is. */
export interface Size {
  worktrees: number;
  files: number;
}

const FILES_IN_A_FOLDER = 100;
const LINES = 40;

/** The path of a repository's file, by its number. */
export function fileAt(index: number): string {
  return `src/part-${Math.floor(index / FILES_IN_A_FOLDER)}/file-${index}.js`;
}

/** Changes the middle line of a file. It makes a new file, since the worktrees share theirs through hard links. */
export function editFile(worktree: string, index: number, value: string): void {
  const path = join(worktree, fileAt(index));
  Deno.removeSync(path);
  Deno.writeTextFileSync(path, sourceOf(index, value));
}

/** Makes a repository in a bus's home, and gives its worktrees. Each is clean, and on a branch of its own. */
export async function makeRepository(bus: Bus, { worktrees, files }: Size): Promise<string[]> {
  const main = join(bus.home, "main");
  const git = (cwd: string, args: string[], stdin?: string): Promise<number> =>
    bus.time({ command: ["git", "-c", "maintenance.auto=false", ...args], cwd, stdin });
  const entries = Array.from({ length: files }, (_, index) => {
    const source = sourceOf(index, "0");
    return `M 644 inline ${fileAt(index)}\ndata ${source.length}\n${source}`;
  });
  const commit = `commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 0\n${entries.join("")}`;
  await git(bus.home, ["init", "-q", "--initial-branch=main", main]);
  await git(main, ["fast-import", "--quiet"], commit);
  await git(main, ["reset", "-q", "--hard"]);

  const paths = Array.from({ length: worktrees }, (_, index) => join(bus.home, `work-${index}`));
  for (const path of paths) {
    await git(main, ["worktree", "add", "-q", "--no-checkout", path]);
    await bus.time({ command: ["cp", "-al", join(main, "src"), path] });
  }
  // Git reads a file again each time if it is no older than the index, and each new link changes a file's time.
  await sleep(1100);
  for (const path of [main, ...paths]) await git(path, ["reset", "-q", "--refresh"]);
  return paths;
}

function sourceOf(index: number, value: string): string {
  return Array.from(
    { length: LINES },
    (_, line) => `export const v${index}_${line} = ${line === LINES / 2 ? value : 0};\n`,
  )
    .join("");
}
