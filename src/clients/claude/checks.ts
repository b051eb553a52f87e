import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { settingsIn } from "../../install/mod.ts";
import { namesIn } from "../../platform/files.ts";
import { resolve } from "../../util/paths.ts";
import { claudeFolder } from "./folder.ts";

const MANAGED_FOLDER = Deno.build.os === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

/** What `doctor` looks at for Claude Code, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "claude-hooks", run: checkHooksAreOn }];

function checkHooksAreOn({ context, installations }: CheckContext): Finding[] {
  if (installations.length === 0) return [];
  const folder = resolve(context.cwd, claudeFolder(context.env)), dropIns = `${MANAGED_FOLDER}/managed-settings.d`;
  // Each list has the file with the highest precedence first.
  const managed = [
    `${folder}/remote-settings.json`, // What an organization's server last sent.
    ...namesIn(dropIns).filter((name) => /^[^.].*\.json$/.test(name)).sort().reverse().map((n) => `${dropIns}/${n}`),
    `${MANAGED_FOLDER}/managed-settings.json`,
  ];
  const own = [
    ...[...new Set([context.cwd, context.repository.worktree])]
      .flatMap((project) => ["settings.local.json", "settings.json"].map((name) => `${project}/.claude/${name}`)),
    `${folder}/settings.json`,
  ];
  const switches = {
    disableAllHooks: [...managed, ...own],
    allowManagedHooksOnly: managed,
    strictPluginOnlyCustomization: managed,
  };
  const settings = new Map([...managed, ...own].map((path) => [path, settingsIn(path, "json")]));
  for (const [key, paths] of Object.entries(switches)) {
    const path = paths.find((path) => settings.get(path)![key] !== undefined);
    const value = path && settings.get(path)![key];
    if (value !== true && !(Array.isArray(value) && value.includes("hooks"))) continue;
    return disabled(
      `"${key}" in ${path} switches c2c's hooks off, so no mail reaches Claude Code by itself`,
      `${managed.includes(path!) ? "Ask your administrator to remove" : "Remove"} that setting`,
    );
  }
  return [{ status: "ok", message: "No setting switches Claude Code's hooks off here" }];
}
