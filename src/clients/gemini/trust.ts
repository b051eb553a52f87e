// Which folders Gemini CLI trusts.
import { settingsIn } from "../../install/mod.ts";
import type { Env } from "../../platform/env.ts";
import { realPath } from "../../platform/files.ts";
import { dirname, isWithin, resolve } from "../../util/paths.ts";
import { geminiFolder } from "./mod.ts";

const SYSTEM_FOLDER = Deno.build.os === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";

/** Where Gemini CLI would run. */
interface Place {
  env: Env;
  cwd: string;
}

/** The settings files, highest precedence first. */
export function settingsFiles({ env, cwd }: Place): string[] {
  const system = env("GEMINI_CLI_SYSTEM_SETTINGS_PATH") ?? `${SYSTEM_FOLDER}/settings.json`;
  const defaults = env("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") ?? `${dirname(system)}/system-defaults.json`;
  return [system, ".gemini/settings.json", `${geminiFolder(env)}/settings.json`, defaults]
    .map((path) => resolve(cwd, path));
}

/** Whether the user trusts a folder; `undefined` if no rule covers it, where Gemini CLI asks them. */
export function isTrusted({ env, cwd }: Place): boolean | undefined {
  const stated = env("GEMINI_CLI_TRUST_WORKSPACE");
  if (stated === "true" || stated === "false") return stated === "true";
  // A project has no say in whether it is trusted.
  const checksTrust = settingsFiles({ env, cwd: env("HOME") ?? "/" })
    .map((path) => (settingsIn(path, "json") as { security?: { folderTrust?: { enabled?: unknown } } }).security)
    .map((security) => security?.folderTrust?.enabled).find((on) => on !== undefined);
  if (checksTrust === false) return true;
  const file = resolve(cwd, env("GEMINI_CLI_TRUSTED_FOLDERS_PATH") ?? `${geminiFolder(env)}/trustedFolders.json`);
  const [longest] = Object.entries(settingsIn(file, "json"))
    .filter(([path, level]) => isWithin(cwd, realPath(level === "TRUST_PARENT" ? dirname(path) : resolve(cwd, path))))
    .sort(([a], [b]) => b.length - a.length);
  return longest && longest[1] !== "DO_NOT_TRUST";
}
