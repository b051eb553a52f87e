import api from "../../../embed/pi/api.ts" with { type: "text" };
import commands from "../../../embed/pi/commands.ts" with { type: "text" };
import delivery from "../../../embed/pi/delivery.ts" with { type: "text" };
import extension from "../../../embed/pi/extension.ts" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import type { FileStep, Installer, InstallOptions, Plan } from "../../install/plan.ts";
import { pluginFiles, type PluginOptions } from "../../install/plugin_files.ts";
import { skillFile } from "../../install/skill_file.ts";
import { dirname, resolve } from "../../util/paths.ts";
import { piFolder } from "./mod.ts";

/** The file that pi loads, below its folder. */
export const EXTENSION_ENTRY = "extensions/c2c/index.ts";

/** Sets pi up for every project. An extension inside a project would stop its start with a question of trust. */
export const installer: Installer = { plan };

function plan(options: InstallOptions): Plan {
  const home = resolve(options.cwd, piFolder(options.env));
  return {
    steps: [
      ...extensionFiles(home, options),
      skillFile(`${home}/skills/c2c`, skill),
    ],
    notes: ["Start `pi` as you always do. A session that is running joins on /reload."],
  };
}

/** The extension, as it lies in pi's folder. */
export function extensionFiles(home: string, options: PluginOptions): FileStep[] {
  const path = `${home}/${EXTENSION_ENTRY}`;
  return pluginFiles({
    client: "pi",
    folder: dirname(path),
    modules: { "api.ts": api, "commands.ts": commands, "delivery.ts": delivery, "extension.ts": extension },
    entry: { path, factory: "extension", from: "./pi/extension.ts" },
  }, options);
}
