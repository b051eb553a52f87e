import { exists, realPath } from "../../platform/files.ts";
import { unlessMissing } from "../../util/errors.ts";
import { dirname, isWithin } from "../../util/paths.ts";
import { fields, Git } from "./_git.ts";

/**
 * Copies the untracked files that `.worktreeinclude` names, such as `.env`, into a new worktree. Only those that git
 * ignores there are copied, since any other would be committed with the work.
 */
export async function copyIncluded(from: string, to: string): Promise<void> {
  const list = `${from}/.worktreeinclude`;
  if (!exists(list)) return;
  const named = await new Git(from).bytes(["ls-files", "-z", "--others", "--ignored", `--exclude-from=${list}`]);
  // Git refuses to judge a path that leads through a link, and nothing may be written through one.
  const paths = fields(named).filter((path) => {
    const folder = dirname(`${to}/${path}`);
    return !path.endsWith("/") && realPath(folder) === folder && isWithin(folder, to);
  });
  if (paths.length === 0) return;
  const input = paths.map((path) => `./${path}\0`).join("");
  for (const path of fields((await new Git(to).ask(["check-ignore", "-z", "--stdin"], { input })).output)) {
    const source = `${from}/${path}`, target = `${to}/${path}`, entry = unlessMissing(() => Deno.lstatSync(source));
    Deno.mkdirSync(dirname(target), { recursive: true });
    if (entry?.isSymlink) Deno.symlinkSync(Deno.readLinkSync(source), target);
    if (entry?.isFile) Deno.copyFileSync(source, target);
  }
}
