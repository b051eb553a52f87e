import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { settingsThatDisable } from "./files.ts";

/** What `doctor` looks at for Cline, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "cline-plugin-enabled", run: checkPluginLoads }];

function checkPluginLoads({ context, installations }: CheckContext): Finding[] {
  const path = installations.length > 0 && settingsThatDisable(context);
  if (!path) return [];
  return disabled(`"disabledPlugins" in ${path} switches c2c's plugin off`, "Switch it on under /settings in Cline");
}
