import api from "../../../embed/opencode/api.ts" with { type: "text" };
import delivery from "../../../embed/opencode/delivery.ts" with { type: "text" };
import plugin from "../../../embed/opencode/plugin.ts" with { type: "text" };
import screen from "../../../embed/opencode/screen.ts" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import type { Edit, FileStep, Installer, InstallOptions, LinkStep, Plan, Planned, Step } from "../../install/plan.ts";
import { pluginFiles, type PluginOptions } from "../../install/plugin_files.ts";
import { serverEdit } from "../../install/server_entry.ts";
import { skillFile } from "../../install/skill_file.ts";
import { unlessMissing } from "../../util/errors.ts";
import { DEFAULT_ROOM } from "../../util/names.ts";
import { dirname, resolve } from "../../util/paths.ts";
import { openCodeFolder } from "./mod.ts";
import { isUpstreamsPlugin, PLUGIN_FILE } from "./plugin_file.ts";

/** The TUI plugin, as `tui.json` names it. */
export const SCREEN_PLUGIN = "./c2c/opencode/screen.ts";

/** Sets OpenCode up, for one project or for all. */
export const installer: Installer = { isPerProject: true, plan };

function plan(options: InstallOptions): Plan {
  const { cwd, env, global } = options;
  const folder = global ? resolve(cwd, openCodeFolder(env)) : `${cwd}/.opencode`;
  return {
    steps: [
      ...openCodeFiles(folder, options),
      (planned) => [{
        type: "json",
        path: configFile(planned, `${folder}/tui`),
        edits: [{ type: "items", at: ["plugin"], items: [SCREEN_PLUGIN], ours: (item) => item === SCREEN_PLUGIN }],
      }],
      skillFile(`${folder}/skills/c2c`, skill),
      (planned) => mcpSteps(planned, { folder, options }),
    ],
    notes: [
      `Start \`opencode\` as you always do${global ? "" : ` in ${cwd}`}. One that is running joins when it restarts.`,
    ],
  };
}

/** The plugin, as it lies in a config folder. */
export function openCodeFiles(
  folder: string,
  options: PluginOptions & { global: boolean; withMcp?: boolean },
): (FileStep | LinkStep)[] {
  const path = `${folder}/${PLUGIN_FILE}`;
  // Upstream links to the plugin in its checkout, which is not c2c's to write over.
  const entry = isLink(path) ? `${folder}/c2c/entry.ts` : path;
  const files = pluginFiles({
    client: "opencode",
    folder: `${folder}/c2c`,
    modules: { "api.ts": api, "delivery.ts": delivery, "plugin.ts": plugin, "screen.ts": screen },
    entry: {
      path: entry,
      factory: "plugin",
      // An import starts from where a file really is. A relative path lets the project move.
      from: `${isLink(dirname(path)) ? folder : ".."}/c2c/opencode/plugin.ts`,
      // The MCP server starts before the plugin has a session for it to join with.
      settings: { isGlobal: options.global, rooms: options.withMcp ? DEFAULT_ROOM : undefined },
      isFormer: isUpstreamsPlugin,
    },
  }, options);
  return entry === path ? files : [...files, { type: "link", path, target: entry }];
}

function mcpSteps(planned: Planned, { folder, options }: { folder: string; options: InstallOptions }): Step[] {
  if (!options.withMcp) return [];
  const { c2c, brokerRoot } = options;
  const path = configFile(planned, `${folder}/opencode`);
  const environment = {
    C2C_MCP_CLIENT_TYPE: "opencode",
    C2C_MCP_AUTO_JOIN_ROOMS: DEFAULT_ROOM,
    ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }),
  };
  const server = serverEdit(["mcp", "c2c"], { type: "local", command: [...c2c, "mcp"], environment, enabled: true });
  // OpenCode runs any MCP tool unasked. A single word in place of the table is the user's rule for everything.
  const { permission } = planned.parse(path, "json");
  const guarded = typeof permission === "string"
    ? []
    : options.tools.filter(({ name, isPreApproved }) => !isPreApproved && !isDenied(`c2c_${name}`, permission));
  const questions = guarded.map(({ name }): Edit => (
    { type: "set", at: ["permission", `c2c_${name}`], value: "ask", ifAbsent: true, ours: (rule) => rule === "ask" }
  ));
  return [{ type: "json", path, edits: [server, ...questions] }];
}

/** Whether a wildcard of the user's denies a tool. The last match wins, so a later "ask" would lift that. */
function isDenied(tool: string, permission: unknown): boolean {
  return Object.entries({ ...permission as object }).some(([pattern, rule]) => {
    const source = pattern.replace(/[^\w*?]/g, "\\$&").replace(/\*+/g, ".*").replaceAll("?", ".");
    return rule === "deny" && pattern !== tool && new RegExp(`^${source}$`).test(tool);
  });
}

/** The path of a config file. OpenCode reads both `.json` and `.jsonc`, and `.jsonc` wins. */
function configFile(planned: Planned, stem: string): string {
  return planned.read(`${stem}.jsonc`) === undefined ? `${stem}.json` : `${stem}.jsonc`;
}

function isLink(path: string): boolean {
  return unlessMissing(() => Deno.lstatSync(path).isSymlink) ?? false;
}
