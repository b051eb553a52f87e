import api from "../../../embed/cline/api.ts" with { type: "text" };
import delivery from "../../../embed/cline/delivery.ts" with { type: "text" };
import jobHistory from "../../../embed/cline/job_history.ts" with { type: "text" };
import plugin from "../../../embed/cline/plugin.ts" with { type: "text" };
import terminal from "../../../embed/cline/terminal.ts" with { type: "text" };
import toolCalls from "../../../embed/cline/tool_calls.ts" with { type: "text" };
import { coreOf } from "../../client_api/core_tools.ts";
import type { Installer, InstallOptions, Plan } from "../../install/plan.ts";
import { pluginFiles } from "../../install/plugin_files.ts";
import { resolve } from "../../util/paths.ts";
import { pluginFile } from "./files.ts";
import { clineFolder } from "./mod.ts";

/** Sets Cline up for every project. It gets no skill, since the first skill adds a tool to each of its requests. */
export const installer: Installer = { plan };

function plan(options: InstallOptions): Plan {
  // Cline takes every module below `plugins` for a plugin.
  const folder = resolve(options.cwd, `${clineFolder(options.env)}/c2c`);
  const tools = coreOf(options.tools).map(({ name, description, inputSchema }) => (
    { name, description, input_schema: inputSchema }
  ));
  return {
    steps: pluginFiles({
      client: "cline",
      folder,
      modules: {
        "api.ts": api,
        "delivery.ts": delivery,
        "job_history.ts": jobHistory,
        "plugin.ts": plugin,
        "terminal.ts": terminal,
        "tool_calls.ts": toolCalls,
      },
      entry: { path: pluginFile(options), factory: "plugin", from: `${folder}/cline/plugin.ts`, settings: { tools } },
    }, options),
    notes: ["Start `cline` as you always do. Mail wakes it from your first prompt on."],
  };
}
