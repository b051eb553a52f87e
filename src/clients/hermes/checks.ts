import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { settingsIn } from "../../install/mod.ts";
import { isOn } from "../../platform/env.ts";
import { exists, readText } from "../../platform/files.ts";
import { resolve } from "../../util/paths.ts";
import { MARK } from "./install.ts";
import { hermesFolder } from "./mod.ts";
import { stickyProfile } from "./profile.ts";

/** What `doctor` looks at for Hermes, besides the drift of its files and the sessions that cannot wake. */
export const checks: readonly Check[] = [
  { name: "hermes-profile", run: checkProfile },
  { name: "hermes-other-plugin", run: checkOtherPlugin },
  { name: "hermes-plugin-enabled", run: checkPluginIsOn },
  { name: "hermes-safe-mode", run: checkSafeMode },
];

function checkProfile({ context, installations }: CheckContext): Finding[] {
  const profile = stickyProfile(resolve(context.cwd, hermesFolder(context.env)));
  if (installations.length === 0 || !profile || exists(`${profile.folder}/plugins/c2c/plugin.yaml`)) return [];
  return [{
    status: "warning",
    message: `Hermes starts in its profile "${profile.name}", which lacks c2c's plugin`,
    remedy: `Run \`${profile.command}\``,
  }];
}

function checkOtherPlugin({ context }: CheckContext): Finding[] {
  const folder = `${resolve(context.cwd, hermesFolder(context.env))}/plugins/c2c`;
  if (readText(`${folder}/__init__.py`)?.includes(MARK) ?? true) return [];
  return [{
    status: "warning",
    message: `${folder} holds another c2c's plugin, which polls and knows no do-not-disturb or wake budget`,
    remedy: "Run `c2c install hermes`",
  }];
}

function checkPluginIsOn({ context, installations }: CheckContext): Finding[] {
  const path = `${resolve(context.cwd, hermesFolder(context.env))}/config.yaml`;
  const { disabled: names } = { ...settingsIn(path, "yaml").plugins as { disabled?: unknown } };
  if (installations.length === 0 || ![names].flat().includes("c2c")) return [];
  return disabled(`${path} has c2c's plugin switched off`, 'Take "c2c" out of plugins.disabled, then restart Hermes');
}

function checkSafeMode({ context, installations }: CheckContext): Finding[] {
  if (installations.length === 0 || !isOn(context.env("HERMES_SAFE_MODE"))) return [];
  const message = "HERMES_SAFE_MODE is set, so a Hermes started from here loads no plugin";
  return disabled(message, "Unset it, then restart Hermes");
}
