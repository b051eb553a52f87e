import type { Context } from "../../identity/context.ts";
import { setInConfig, settingsIn } from "../../install/mod.ts";
import { exists, makePrivateFolder, realPath } from "../../platform/files.ts";
import { unlessMissing, UserError } from "../../util/errors.ts";
import { dirname } from "../../util/paths.ts";
import { waitUntil } from "../../util/wait.ts";
import { userServersFile } from "./install_mcp.ts";

const KEY = "hasTrustDialogAccepted";
// Claude Code takes its lock for abandoned after 10 s.
const STALE_LOCK_MS = 10_000;

/** Records in `.claude.json` that a folder is trusted, as a yes in Claude Code's dialog does. No flag does that. */
export async function trustFolder({ cwd, env, repository: { path, worktree } }: Context): Promise<void> {
  const home = env("HOME") ?? "", file = userServersFile({ env, cwd, home });
  // Claude Code keeps one answer for a repository and all its worktrees. A repository of dotfiles is no project.
  const root = path && exists(`${path}/.git`) ? path : worktree, folder = root === realPath(home) ? cwd : root;
  const projects = settingsIn(file, "json").projects as Record<string, { [KEY]?: unknown }> | undefined;
  if (projects?.[folder]?.[KEY] === true) return;
  // Running sessions rewrite the file, under a lock that is a folder.
  const lock = `${file}.lock`;
  makePrivateFolder(dirname(file));
  if (!await waitUntil(() => takeLock(lock), { timeoutMs: 2 * STALE_LOCK_MS })) {
    throw new UserError(`Cannot record that this folder is trusted, since Claude Code holds "${lock}": try again`);
  }
  try {
    setInConfig({ path: file, type: "json" }, { at: ["projects", folder, KEY], value: true });
  } finally {
    unlessMissing(() => Deno.removeSync(lock));
  }
}

function takeLock(lock: string): boolean {
  try {
    Deno.mkdirSync(lock);
    return true;
  } catch (error) {
    if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
    unlessMissing(() => Date.now() - Number(Deno.statSync(lock).mtime) > STALE_LOCK_MS && Deno.removeSync(lock));
    return false;
  }
}
