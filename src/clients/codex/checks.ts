import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { settingsIn } from "../../install/mod.ts";
import { programsOnPath } from "../../platform/programs.ts";
import { outputOf } from "../../platform/run_program.ts";
import { messageOf } from "../../util/errors.ts";
import { resolve } from "../../util/paths.ts";
import { AppServer } from "./app_server.ts";
import { codexFolder, daemonSocket } from "./folder.ts";
import { isOurHandler } from "./install_hooks.ts";
import { isQueueHelp, OLDEST_WITH_QUEUE } from "./version.ts";

const REQUIREMENTS = "/etc/codex/requirements.toml";

/** What `doctor` looks at for Codex, besides the drift of its files. */
export const checks: readonly Check[] = [
  { name: "codex-queue", run: checkQueue },
  { name: "codex-hooks", run: checkHooksAreOn },
  { name: "codex-trust", run: checkTrust },
];

function checkQueue({ context, installations }: CheckContext): Finding[] {
  const [program] = programsOnPath("codex", context.env);
  if (!program || installations.length === 0) return [];
  const version = outputOf(program, { args: ["--version"] }) || program;
  if (isQueueHelp(outputOf(program, { args: ["queue", "--help"] }))) {
    return [{ status: "ok", message: `${version} has the queue through which c2c wakes it` }];
  }
  return [{
    status: "failure",
    code: "app-server-unavailable",
    message: `${version} has no queue, so only a line typed into a tmux or herdr pane can wake it`,
    remedy: `Upgrade Codex to ${OLDEST_WITH_QUEUE} or later`,
  }];
}

function checkHooksAreOn({ context, installations }: CheckContext): Finding[] {
  if (installations.length === 0) return [];
  const switchedOff = (setting: string, path: string): Finding[] =>
    disabled(
      `${setting} in ${path} switches c2c's hooks off, so no mail reaches Codex by itself`,
      `${path.startsWith("/etc/") ? "Ask your administrator to remove" : "Remove"} that setting`,
    );
  if (settingsIn(REQUIREMENTS, "toml").allow_managed_hooks_only) {
    return switchedOff("allow_managed_hooks_only", REQUIREMENTS);
  }
  const strongestFirst = [
    REQUIREMENTS,
    "/etc/codex/managed_config.toml",
    ...[context.cwd, context.repository.worktree].map((project) => `${project}/.codex/config.toml`),
    resolve(context.cwd, `${codexFolder(context.env)}/config.toml`),
    "/etc/codex/config.toml",
  ];
  for (const path of strongestFirst) {
    const features = { ...settingsIn(path, "toml").features as Record<string, unknown> };
    const name = ["hooks", "codex_hooks"].find((name) => name in features);
    if (name) return features[name] === false ? switchedOff(`features.${name} = false`, path) : [];
  }
  return [];
}

/** Asks Codex whether it trusts the hooks. That also catches a disabled hook, and a release that hashes differently. */
async function checkTrust({ context, installations }: CheckContext): Promise<Finding[]> {
  if (installations.length === 0) return [];
  // Only a daemon that runs already is asked: starting a server could reach out to other machines.
  using server = await AppServer.connect({ socket: daemonSocket(context.env) }).catch(() => undefined);
  if (!server) return [];
  type Listing = { data: { hooks: { eventName: string; enabled: boolean; trustStatus: string }[] }[] };
  let listing: Listing;
  try {
    listing = await server.request<Listing>("hooks/list", { cwds: [context.cwd] });
  } catch (error) {
    return [{ status: "warning", message: messageOf(error), remedy: "Type /hooks in Codex to see whether c2c's run" }];
  }
  const ours = listing.data.flatMap(({ hooks }) => hooks).filter(isOurHandler);
  const idle = ours.filter(({ enabled, trustStatus }) => !enabled || trustStatus !== "trusted");
  if (ours.length > 0 && idle.length === 0) return [{ status: "ok", message: "Codex trusts c2c's hooks" }];
  const which = idle.length > 0 ? ` for ${idle.map(({ eventName }) => eventName).join(", ")}` : "";
  return [{
    status: "failure",
    code: "UNTRUSTED",
    message: `Codex does not run c2c's hooks${which}`,
    remedy: "Run `c2c install codex`. If that changes nothing, type /hooks in Codex, and enable and trust them there",
  }];
}
