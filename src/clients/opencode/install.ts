import api from "../../../embed/opencode/api.ts" with { type: "text" };
import delivery from "../../../embed/opencode/delivery.ts" with { type: "text" };
import plugin from "../../../embed/opencode/plugin.ts" with { type: "text" };
import screen from "../../../embed/opencode/screen.ts" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { pluginFiles } from "../../attach/plugin_files.ts";
import type { DerivedStep, Installer, InstallOptions, Plan, Planned } from "../../install/plan.ts";
import { resolve } from "../../paths.ts";
import { openCodeFolder } from "./mod.ts";
import { isUpstreamsPlugin, PLUGIN_FILE } from "./upstream.ts";

const SCREEN_PLUGIN = "./c2c/opencode/screen.ts";

/** Sets OpenCode up, for one project or for all. */
export const installer: Installer = { isPerProject: true, plan };

function plan(options: InstallOptions): Plan {
  const { cwd, env, global } = options;
  const folder = global ? resolve(cwd, openCodeFolder(env)) : `${cwd}/.opencode`;
  const files = pluginFiles({
    client: "opencode",
    folder: `${folder}/c2c`,
    modules: { "api.ts": api, "delivery.ts": delivery, "plugin.ts": plugin, "screen.ts": screen },
    entry: {
      path: `${folder}/${PLUGIN_FILE}`,
      factory: "plugin",
      from: "../c2c/opencode/plugin.ts",
      settings: { isGlobal: global },
    },
  }, options);
  return {
    steps: [
      ...files.map((file) => ({ ...file, ours: (text: string) => file.ours!(text) || isUpstreamsPlugin(text) })),
      (planned) => [{
        type: "json",
        path: configFile(planned, `${folder}/tui`),
        edits: [{ type: "items", at: ["plugin"], items: [SCREEN_PLUGIN], ours: (item) => item === SCREEN_PLUGIN }],
      }],
      { type: "file", path: `${folder}/skills/c2c/SKILL.md`, text: skill, ours: (text) => text === skill },
      ...(options.withMcp ? [mcpEntry(folder, options)] : []),
    ],
    notes: [
      `Start \`opencode\` as you always do${global ? "" : ` in ${cwd}`}. One that is running joins when it restarts.`,
    ],
  };
}

function mcpEntry(folder: string, { c2c, brokerRoot }: InstallOptions): DerivedStep {
  const environment = { C2C_MCP_CLIENT_TYPE: "opencode", ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }) };
  return (planned) => [{
    type: "json",
    path: configFile(planned, `${folder}/opencode`),
    edits: [{
      type: "set",
      at: ["mcp", "c2c"],
      value: { type: "local", command: [...c2c, "mcp"], environment, enabled: true },
      keep: ["enabled"],
      ours: (entry) => /c2c/.test(`${(entry as { command?: unknown } | null)?.command}`),
    }],
  }];
}

/** OpenCode reads both spellings, and the one with comments wins. */
function configFile(planned: Planned, stem: string): string {
  return planned.read(`${stem}.jsonc`) === undefined ? `${stem}.json` : `${stem}.jsonc`;
}
