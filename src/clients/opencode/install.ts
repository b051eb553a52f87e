import api from "../../../embed/opencode/api.ts" with { type: "text" };
import delivery from "../../../embed/opencode/delivery.ts" with { type: "text" };
import host from "../../../embed/opencode/host.ts" with { type: "text" };
import plugin from "../../../embed/opencode/plugin.ts" with { type: "text" };
import screen from "../../../embed/opencode/screen.ts" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import type { Edit, FileStep, Installer, InstallOptions, LinkStep, Plan, Planned, Step } from "../../install/plan.ts";
import { pluginFiles, type PluginOptions } from "../../install/plugin_files.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { serverEdit } from "../../install/server_entry.ts";
import { skillFile } from "../../install/skill_file.ts";
import { unlessMissing } from "../../util/errors.ts";
import { DEFAULT_ROOM } from "../../util/names.ts";
import { dirname, resolve } from "../../util/paths.ts";
import { type Flavor, globalFolder } from "./mod.ts";
import { isUpstreamsPlugin, PLUGIN_FILE } from "./plugin_file.ts";

/** The TUI plugin, as `tui.json` names it. */
export function screenPlugin({ name }: Flavor): string {
  return `./c2c/${name}/screen.ts`;
}

/** Sets a flavor up, for one project or for all. */
export function installerFor(flavor: Flavor): Installer {
  return { isPerProject: true, plan: (options) => plan(flavor, options) };
}

function plan(flavor: Flavor, options: InstallOptions): Plan {
  const { cwd, env, global } = options;
  const folder = global ? resolve(cwd, globalFolder(flavor, env)) : `${cwd}/.${flavor.name}`;
  const screen = screenPlugin(flavor);
  return {
    steps: [
      ...openCodeFiles(folder, { ...options, flavor }),
      (planned) => [{
        type: "json",
        path: configFile(planned, `${folder}/tui`),
        edits: [{ type: "items", at: ["plugin"], items: [screen], ours: (item) => item === screen }],
      }],
      skillFile(`${folder}/skills/c2c`, skill),
      (planned) => mcpSteps(planned, { flavor, folder, options }),
    ],
    notes: [
      `Start \`${flavor.name}\` as you always do${
        global ? "" : ` in ${cwd}`
      }. One that is running joins when it restarts.`,
      ...flavor.asksBeforeCommands
        ? ["The plugin allows c2c's messaging commands, unless a rule of yours says otherwise."]
        : [],
    ],
  };
}

/** The plugin, as it lies in a config folder. */
export function openCodeFiles(
  folder: string,
  options: PluginOptions & { flavor: Flavor; global: boolean; withMcp?: boolean },
): (FileStep | LinkStep)[] {
  const path = `${folder}/${PLUGIN_FILE}`, { name, asksBeforeCommands } = options.flavor;
  // Upstream links to the plugin in its checkout, which is not c2c's to write over.
  const entry = isLink(path) ? `${folder}/c2c/entry.ts` : path;
  const files = pluginFiles({
    client: name,
    folder: `${folder}/c2c`,
    modules: { "api.ts": api, "delivery.ts": delivery, "host.ts": host, "plugin.ts": plugin, "screen.ts": screen },
    entry: {
      path: entry,
      factory: "plugin",
      // An import starts from where a file really is. A relative path lets the project move.
      from: `${isLink(dirname(path)) ? folder : ".."}/c2c/${name}/plugin.ts`,
      settings: {
        isGlobal: options.global,
        // The MCP server starts before the plugin has a session for it to join with.
        rooms: options.withMcp ? DEFAULT_ROOM : undefined,
        allowedCommands: asksBeforeCommands ? PRE_APPROVED_COMMANDS : undefined,
      },
      isFormer: isUpstreamsPlugin,
    },
  }, options);
  return entry === path ? files : [...files, { type: "link", path, target: entry }];
}

function mcpSteps(
  planned: Planned,
  { flavor, folder, options }: { flavor: Flavor; folder: string; options: InstallOptions },
): Step[] {
  if (!options.withMcp) return [];
  const { c2c, brokerRoot } = options;
  const path = configFile(planned, `${folder}/${flavor.name}`);
  const environment = {
    C2C_MCP_CLIENT_TYPE: flavor.name,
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
