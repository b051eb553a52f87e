import { selfCommand } from "../../platform/self.ts";
import { resuming } from "../../supervisor/conversation_options.ts";
import { writeFiles } from "../../supervisor/launch_steps.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { UserError } from "../../util/errors.ts";
import { dirname } from "../../util/paths.ts";
import { openCodeFiles, screenPlugin } from "./install.ts";
import { type Flavor, OPENCODE, variableOf } from "./mod.ts";
import { findPlugins, PLUGIN_FILE, switchThatStops } from "./plugin_file.ts";

const CHOOSES_A_SESSION = { pattern: /^(-c|--continue|-s|--session|--fork)(=|$)/, withValue: ["-s", "--session"] };

/** Runs OpenCode as a managed instance. Its plugin does the delivering. */
export const launcher: Launcher = {
  program: "opencode",
  flags: { agent: { value: "NAME", help: "The OpenCode agent to begin with, such as plan", isKept: true } },
  grants: {
    trust: "needs nothing: OpenCode does not ask",
    edits: "needs nothing: OpenCode edits and runs commands in its folder unless your own rules say otherwise",
  },
  lendsPlugin: true,
  prepare: (request) => prepare(OPENCODE, request),
};

/** Readies one run of a flavor. */
export function prepare(flavor: Flavor, request: LaunchRequest): Launch {
  const { context, model, prompt, flags, resume } = request;
  // Until its first prompt OpenCode has no session, and the plugin reports an id of its own making.
  const saved = resume?.nativeId?.startsWith("ses") ? resume.nativeId : undefined;
  const { args, conversation: session } = resuming(request, { saved, options: CHOOSES_A_SESSION });
  const options = { session, model, agent: flags.agent, prompt };
  return {
    args: [...Object.entries(options).flatMap(([name, value]) => value ? [`--${name}=${value}`] : []), ...args],
    env: findPlugins(flavor, context).some((plugin) => !switchThatStops(plugin, context.env))
      ? {}
      : lendPlugin(flavor, request),
  };
}

/** Gives this one run the plugin, without writing into the project or the user's config. */
function lendPlugin(flavor: Flavor, { folder, env }: LaunchRequest): Record<string, string> {
  const configs = [
    { variable: variableOf(flavor, "CONFIG"), path: `${folder}/${flavor.name}.json`, plugin: `./${PLUGIN_FILE}` },
    { variable: variableOf(flavor, "TUI_CONFIG"), path: `${folder}/tui.json`, plugin: screenPlugin(flavor) },
  ];
  // An instance that is started from inside another inherits what was lent to that.
  const taken = configs.find(({ variable }) => env[variable] && dirname(dirname(env[variable])) !== dirname(folder));
  if (taken) {
    throw new UserError(
      `Cannot give ${flavor.title} its plugin while ${taken.variable} is set: run \`c2c install ${flavor.name} --global\``,
    );
  }
  const files = [
    ...openCodeFiles(folder, { flavor, c2c: selfCommand(), global: true }),
    ...configs.map(({ path, plugin }) => ({ path, text: JSON.stringify({ plugin: [plugin] }) })),
  ];
  writeFiles(files.filter((file) => "text" in file));
  return Object.fromEntries(configs.map(({ variable, path }) => [variable, path]));
}
