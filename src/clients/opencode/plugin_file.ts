import type { Context } from "../../identity/context.ts";
import type { Env } from "../../platform/env.ts";
import { readText } from "../../platform/files.ts";
import { resolve } from "../../util/paths.ts";
import { openCodeFolder } from "./mod.ts";

/** Where the plugin lies in a config folder, c2c's own and upstream's alike. */
export const PLUGIN_FILE = "plugins/c2c.ts";

/** A plugin that OpenCode will load. */
export interface FoundPlugin {
  path: string;
  text: string;
  isGlobal: boolean;
}

/** The plugins that an OpenCode started here finds, the one in force first. */
export function findPlugins({ cwd, env, repository }: Context): FoundPlugin[] {
  const global = resolve(cwd, openCodeFolder(env));
  return [...new Set([`${cwd}/.opencode`, `${repository.worktree}/.opencode`, global])].flatMap((folder) => {
    const path = `${folder}/${PLUGIN_FILE}`;
    const text = readText(path);
    return text === undefined ? [] : [{ path, text, isGlobal: folder === global }];
  });
}

/** The variable, if any, that keeps OpenCode from loading a plugin. */
export function switchThatStops({ isGlobal }: FoundPlugin, env: Env): string | undefined {
  const names = ["OPENCODE_PURE", ...isGlobal ? [] : ["OPENCODE_DISABLE_PROJECT_CONFIG"]];
  return names.find((name) => /^(1|true)$/i.test(env(name) ?? ""));
}

/** Whether this is the text of upstream's plugin, of any version. */
export function isUpstreamsPlugin(text: string): boolean {
  return /\bC2CDelivery\b|drain-inbox-to-spool/.test(text);
}
