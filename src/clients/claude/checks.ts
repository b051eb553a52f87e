import type { Check, Examination, Finding } from "../../doctor/check.ts";
import { Refusal } from "../../errors.ts";
import { readConfig } from "../../install/mod.ts";
import { resolve } from "../../paths.ts";
import { claudeFolder } from "./mod.ts";

const MANAGED_FOLDER = Deno.build.os === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
const MANAGED_SETTINGS = `${MANAGED_FOLDER}/managed-settings.json`;

/** What `doctor` looks at for Claude Code, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "claude-hooks", run: checkHooksAreOn }];

function checkHooksAreOn({ context, installations }: Examination): Finding[] {
  if (installations.length === 0) return [];
  const projects = [...new Set([context.cwd, context.repository.worktree])];
  const strongestFirst = [
    MANAGED_SETTINGS,
    ...projects.flatMap((folder) =>
      ["settings.local.json", "settings.json"].map((name) => `${folder}/.claude/${name}`)
    ),
    resolve(context.cwd, `${claudeFolder(context.env)}/settings.json`),
  ];
  const deciding = strongestFirst.find((path) => typeof settingsIn(path).disableAllHooks === "boolean");
  if (deciding && settingsIn(deciding).disableAllHooks) return [switchedOff("disableAllHooks", deciding)];
  if (settingsIn(MANAGED_SETTINGS).allowManagedHooksOnly) {
    return [switchedOff("allowManagedHooksOnly", MANAGED_SETTINGS)];
  }
  return [{ status: "ok", message: "No setting switches Claude Code's hooks off here" }];
}

// Claude Code passes over a file that it cannot read, too.
function settingsIn(path: string): Record<string, unknown> {
  try {
    return readConfig(path, "json");
  } catch (error) {
    if (error instanceof Refusal) return {};
    throw error;
  }
}

function switchedOff(key: string, path: string): Finding {
  return {
    status: "failure",
    code: "DISABLED",
    message: `"${key}" in ${path} switches c2c's hooks off, so no mail reaches Claude Code by itself`,
    remedy: `${path === MANAGED_SETTINGS ? "Ask your administrator to remove" : "Remove"} that setting`,
  };
}
