import type { Context } from "../../identity/context.ts";
import type { Env } from "../../platform/env.ts";
import { readText } from "../../platform/files.ts";
import { resolve } from "../../util/paths.ts";
import { type Flavor, globalFolder, variableOf } from "./mod.ts";

/** Where the plugin lies in a config folder, c2c's own and upstream's alike. */
export const PLUGIN_FILE = "plugins/c2c.ts";

/** A plugin that OpenCode will load. */
export interface FoundPlugin {
  flavor: Flavor;
  path: string;
  text: string;
  isGlobal: boolean;
}

/** The plugins that a flavor finds when it is started here, the one in force first. */
export function findPlugins(flavor: Flavor, { cwd, env, repository }: Context): FoundPlugin[] {
  const global = resolve(cwd, globalFolder(flavor, env));
  return [...new Set([`${cwd}/.${flavor.name}`, `${repository.worktree}/.${flavor.name}`, global])].flatMap(
    (folder) => {
      const path = `${folder}/${PLUGIN_FILE}`;
      const text = readText(path);
      return text === undefined ? [] : [{ flavor, path, text, isGlobal: folder === global }];
    },
  );
}

/** The variable, if any, that keeps OpenCode from loading a plugin. */
export function switchThatStops({ flavor, isGlobal }: FoundPlugin, env: Env): string | undefined {
  const names = ["PURE", ...isGlobal ? [] : ["DISABLE_PROJECT_CONFIG"]].map((ending) => variableOf(flavor, ending));
  return names.find((name) => /^(1|true)$/i.test(env(name) ?? ""));
}

/** Whether this is the text of upstream's plugin, of any version. */
export function isUpstreamsPlugin(text: string): boolean {
  return /\bC2CDelivery\b|drain-inbox-to-spool/.test(text);
}
