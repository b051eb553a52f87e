import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { settingsIn } from "../../install/mod.ts";
import { HOOK_NAME } from "./install.ts";
import { isTrusted, settingsFiles } from "./trust.ts";

interface Settings {
  hooksConfig?: { enabled?: unknown; disabled?: unknown };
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
  if (isTrusted(context) === false) {
    return [{
      status: "warning",
      code: "UNTRUSTED",
      message: `Gemini CLI was told not to trust ${context.cwd}, and runs no hooks there`,
      remedy: "If you trust that folder, say so with /permissions in Gemini CLI",
    }];
  }
  return [{ status: "ok", message: "No setting switches Gemini CLI's hooks off here" }];
}
