import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { settingsIn } from "../../install/mod.ts";
import { valueAt } from "../../supervisor/jobs/headless.ts";
import { resolve } from "../../util/paths.ts";
import { copilotFolder } from "./folder.ts";

/** What `doctor` looks at for Copilot CLI, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "copilot-settings", run: checkSettings }];

function checkSettings({ context: { env, cwd }, installations }: CheckContext): Finding[] {
  if (installations.length === 0) return [];
  const own = resolve(cwd, `${copilotFolder(env)}/settings.json`);
  const deciding = [`${cwd}/.github/copilot/settings.local.json`, `${cwd}/.github/copilot/settings.json`, own]
    .find((path) => settingsIn(path, "json").disableAllHooks !== undefined);
  if (deciding && settingsIn(deciding, "json").disableAllHooks === true) {
    return disabled(`"disableAllHooks" in ${deciding} keeps mail from Copilot CLI`, "Remove that setting");
  }
  const setting = (path: string): unknown => valueAt(settingsIn(own, "json"), path);
  const culprit = Object.entries({
    "enabledFeatureFlags.EXTENSIONS": setting("enabledFeatureFlags.EXTENSIONS") === false,
    "extensions.mode": setting("extensions.mode") === "disabled",
    "extensions.disabledExtensions": [setting("extensions.disabledExtensions")].flat().includes("user:c2c"),
  }).find(([, isOff]) => isOff)?.[0];
  if (!culprit) return [{ status: "ok", message: "No setting switches c2c's hooks or extension off in Copilot CLI" }];
  return disabled(
    `"${culprit}" in ${own} switches c2c's extension off, so nothing wakes Copilot CLI`,
    "Change that setting, then start Copilot CLI again",
  );
}
