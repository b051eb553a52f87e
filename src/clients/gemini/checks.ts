import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import type { Context } from "../../identity/context.ts";
import { settingsIn } from "../../install/mod.ts";
import { realPath } from "../../platform/files.ts";
import { dirname, isWithin, resolve } from "../../util/paths.ts";
import { HOOK_NAME } from "./install.ts";
import { geminiFolder } from "./mod.ts";

const SYSTEM_FOLDER = Deno.build.os === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";

interface Settings {
  hooksConfig?: { enabled?: unknown; disabled?: unknown };
  security?: { folderTrust?: { enabled?: unknown } };
}

/** What `doctor` looks at for Gemini CLI, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "gemini-hooks", run: checkHooksAreOn }];

function checkHooksAreOn({ context, installations }: CheckContext): Finding[] {
  if (installations.length === 0) return [];
  const files = settingsFiles(context).map((path) => ({ ...settingsIn(path, "json") as Settings, path }));
  const deciding = files.find(({ hooksConfig }) => typeof hooksConfig?.enabled === "boolean");
  const culprit = deciding?.hooksConfig?.enabled === false
    ? deciding
    : files.find(({ hooksConfig }) => [hooksConfig?.disabled].flat().includes(HOOK_NAME));
  if (culprit) {
    return disabled(
      `"hooksConfig" in ${culprit.path} switches c2c's hooks off, so no mail reaches Gemini CLI by itself`,
      `Remove "enabled": false there, and "${HOOK_NAME}" from "disabled"`,
    );
  }
  const checksTrust = files.map(({ security }) => security?.folderTrust?.enabled).find((on) => on !== undefined);
  if (checksTrust !== false && isDistrusted(context)) {
    return [{
      status: "warning",
      code: "UNTRUSTED",
      message: `Gemini CLI was told not to trust ${context.cwd}, and runs no hooks there`,
      remedy: "If you trust that folder, say so with /permissions in Gemini CLI",
    }];
  }
  return [{ status: "ok", message: "No setting switches Gemini CLI's hooks off here" }];
}

/** The settings files, highest precedence first. */
function settingsFiles({ env, cwd }: Context): string[] {
  const system = env("GEMINI_CLI_SYSTEM_SETTINGS_PATH") ?? `${SYSTEM_FOLDER}/settings.json`;
  const defaults = env("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") ?? `${dirname(system)}/system-defaults.json`;
  return [system, ".gemini/settings.json", `${geminiFolder(env)}/settings.json`, defaults]
    .map((path) => resolve(cwd, path));
}

/** Whether the folder is explicitly distrusted. Gemini CLI asks the person about a folder that no rule covers. */
function isDistrusted({ env, cwd }: Context): boolean {
  if (env("GEMINI_CLI_TRUST_WORKSPACE")) return env("GEMINI_CLI_TRUST_WORKSPACE") === "false";
  const file = resolve(cwd, env("GEMINI_CLI_TRUSTED_FOLDERS_PATH") ?? `${geminiFolder(env)}/trustedFolders.json`);
  const [longest] = Object.entries(settingsIn(file, "json"))
    .filter(([path, level]) => isWithin(cwd, realPath(level === "TRUST_PARENT" ? dirname(path) : resolve(cwd, path))))
    .sort(([a], [b]) => b.length - a.length);
  return longest?.[1] === "DO_NOT_TRUST";
}
