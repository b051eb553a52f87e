import { settingsIn } from "../../install/mod.ts";
import type { Env } from "../../platform/env.ts";
import { exists } from "../../platform/files.ts";
import { hasOption } from "../../supervisor/jobs/headless.ts";
import { UserError } from "../../util/errors.ts";
import { resolve } from "../../util/paths.ts";
import { clineFolder } from "./mod.ts";

/** Where Cline would run. */
interface Place {
  env: Env;
  cwd: string;
}

/** The file of c2c's that Cline loads. */
export function pluginFile({ env, cwd }: Place): string {
  return resolve(cwd, `${clineFolder(env)}/plugins/c2c.ts`);
}

/** The file of Cline's settings, if that switches c2c's plugin off. */
export function settingsThatDisable(place: Place): string | undefined {
  const path = place.env("CLINE_GLOBAL_SETTINGS_PATH") ?? `${dataFolder(place)}/settings/global-settings.json`;
  return [settingsIn(path, "json").disabledPlugins].flat().includes(pluginFile(place)) ? path : undefined;
}

/** Refuses a run that would lack the plugin, which no option of Cline's can lend. */
export function requirePlugin(place: Place): void {
  if (!exists(pluginFile(place))) throw new UserError("Cline lacks c2c's plugin: run `c2c install cline`");
  if (settingsThatDisable(place)) {
    throw new UserError("c2c's plugin is off in Cline: switch it on under /settings there");
  }
}

/** The option that keeps a session out of the hub daemon, which has another terminal's variables and outlives the run. */
export function withoutHub(place: Place, args: readonly string[]): string[] {
  return hasOption(args, "--data-dir") ? [] : ["--data-dir", dataFolder(place)];
}

function dataFolder({ env, cwd }: Place): string {
  return resolve(cwd, env("CLINE_DATA_DIR") ?? `${clineFolder(env)}/data`);
}
