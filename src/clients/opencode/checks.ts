import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { type Flavor, OPENCODE } from "./mod.ts";
import { findPlugins, type FoundPlugin, isUpstreamsPlugin, switchThatStops } from "./plugin_file.ts";

/** What `doctor` looks at for OpenCode, besides the drift of its files. */
export const checks: readonly Check[] = [
  { name: "opencode-upstream-plugin", run: ({ context }) => findPlugins(OPENCODE, context).flatMap(staleness) },
  pluginEnabledCheck(OPENCODE),
  {
    name: "opencode-plugin-drift",
    summary: "Say whether OpenCode's plugin for this project is OK, DRIFT, STALE or MISSING",
    onlyByName: true,
    run: (checkContext) => [stateOfPlugin(checkContext)],
  },
];

/** Finds a variable that keeps a flavor from loading the plugin. */
export function pluginEnabledCheck(flavor: Flavor): Check {
  return { name: `${flavor.name}-plugin-enabled`, run: (checkContext) => checkPluginLoads(flavor, checkContext) };
}

function checkPluginLoads(flavor: Flavor, { context }: CheckContext): Finding[] {
  const switches = findPlugins(flavor, context).map((plugin) => switchThatStops(plugin, context.env));
  if (switches.length === 0 || switches.includes(undefined)) return [];
  const message = `${switches[0]} is set, so ${flavor.title} does not load c2c's plugin when it is started from here`;
  return disabled(message, `Unset it, then restart ${flavor.title}`);
}

function staleness({ path, text, isGlobal }: FoundPlugin): Finding[] {
  if (!isUpstreamsPlugin(text)) return [];
  return [{
    status: "failure",
    code: "STALE",
    message: `${path} is upstream's plugin, which may wake the wrong session and lose mail to Esc`,
    remedy: installRemedy(isGlobal),
  }];
}

function stateOfPlugin({ context, installations }: CheckContext): Finding {
  const { worktree } = context.repository;
  const [plugin] = findPlugins(OPENCODE, context);
  if (!plugin) {
    const message = `OpenCode has no c2c plugin for ${worktree}`;
    return { status: "failure", code: "MISSING", message, remedy: installRemedy(false) };
  }
  const [stale] = staleness(plugin);
  if (stale) return stale;
  const installation = installations.find(({ options }) =>
    plugin.isGlobal ? options.global : !options.global && options.cwd === worktree
  );
  const remedy = installRemedy(plugin.isGlobal);
  if (!installation) {
    return { status: "failure", code: "DRIFT", message: `${plugin.path} was not installed by this c2c`, remedy };
  }
  const { drift, problem, repair } = installation;
  if (!problem && drift.length === 0) return { status: "ok", code: "OK", message: `${plugin.path} is up to date` };
  const message = problem ?? `Not as this c2c writes it: ${drift.map(({ path }) => path).join(", ")}`;
  return { status: "failure", code: "DRIFT", message, remedy, fix: repair };
}

function installRemedy(isGlobal: boolean): string {
  return `Run \`c2c install opencode${isGlobal ? " --global" : ""}\`, then restart OpenCode`;
}
