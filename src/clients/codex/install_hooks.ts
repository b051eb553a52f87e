import { FLAGS_FOLDER } from "../../broker/doorbell.ts";
import { unlessMissing } from "../../errors.ts";
import type { ConfigStep, DerivedStep, Edit, InstallOptions, Planned } from "../../install/plan.ts";
import { basename, dirname, resolve } from "../../paths.ts";
import { shellCommand } from "../../shell.ts";
import { type Handler, trustHash, trustKey } from "./trust.ts";

const HOOK_SECONDS = 10;
// Codex allows no more to the hooks that hold a person up.
const SHORT_HOOK_SECONDS = 3;

type HooksFile = Pick<ConfigStep, "type" | "path">;
type Group = { matcher?: unknown; hooks?: unknown };

/** The steps that add c2c's hooks, and have Codex trust them. */
export function hookSteps(folder: string, options: InstallOptions): DerivedStep[] {
  const handlers = Object.entries(handlersByEvent(options));
  const toml: HooksFile = { type: "toml", path: `${folder}/config.toml` };
  const json: HooksFile = { type: "json", path: `${folder}/hooks.json` };
  // Codex warns when both files have hooks.
  const fileIn = (planned: Planned): HooksFile => hasHooks(planned, json) && !hasHooks(planned, toml) ? json : toml;

  const add: DerivedStep = (planned) => [{
    ...fileIn(planned),
    edits: handlers.map(([event, handler]) => (
      { type: "items", at: ["hooks", event], items: [{ hooks: [handler] }], members: "hooks", ours: isOurHandler }
    )),
  }];
  const trust: DerivedStep = (planned) => {
    const file = fileIn(planned);
    // Codex resolves the links in CODEX_HOME, but not those in the default.
    const path = `${options.env("CODEX_HOME") ? withoutLinks(folder) : folder}/${basename(file.path)}`;
    const edits = handlers.map(([event, handler]): Edit => {
      const groups = (hooksIn(planned, file)[event] as Group[]).map((group) => [group?.hooks].flat());
      const group = groups.findIndex((members) => members.some(isOurHandler));
      const key = trustKey({ file: path, event, group, handler: groups[group]!.findIndex(isOurHandler) });
      const hash = trustHash(event, handler);
      return { type: "set", at: ["hooks", "state", key, "trusted_hash"], value: hash, ours: (value) => value === hash };
    });
    return [{ ...toml, edits }];
  };
  return [add, trust];
}

/** Whether a hook in Codex's config is one that upstream or any version of c2c wrote. */
export function isOurHandler(handler: unknown): boolean {
  const { command } = { ...handler as { command?: unknown } };
  return typeof command === "string" && /\bhook codex\b/.test(command) && /c2c|main\.ts/.test(command);
}

function handlersByEvent({ c2c, brokerRoot }: InstallOptions): Record<string, Handler> {
  const setRoot = brokerRoot ? ["env", `C2C_MCP_BROKER_ROOT=${brokerRoot}`] : [];
  const run = shellCommand([...setRoot, ...c2c, "hook", "codex"]);
  const hook: Handler = { type: "command", command: `exec ${run}`, timeout: HOOK_SECONDS };
  // The shell alone decides that this session has nothing to hand over or settle. Only the payload names the session.
  const flag = `/${FLAGS_FOLDER}/$id`;
  const root = brokerRoot ? shellCommand([brokerRoot]) : '"$C2C_MCP_BROKER_ROOT"';
  const guarded =
    `p=$(cat); id=\${p#*\\"session_id\\":\\"}; id=\${id%%\\"*}; s=\${C2C_STATE_HOME:+$C2C_STATE_HOME/c2c}; ` +
    `[ -e "\${s:-$HOME/.c2c}${flag}" ] || [ -e ${root}"${flag}" ] || exit 0; printf %s "$p" | ${run}`;
  return {
    SessionStart: hook,
    UserPromptSubmit: hook,
    // Codex runs a hook in the user's shell, which may not be a POSIX one.
    PostToolUse: { ...hook, command: `exec ${shellCommand(["/bin/sh", "-c", guarded])}` },
    Stop: hook,
    Interrupt: { ...hook, timeout: SHORT_HOOK_SECONDS },
    SessionEnd: { ...hook, timeout: SHORT_HOOK_SECONDS },
  };
}

function hooksIn(planned: Planned, { path, type }: HooksFile): Record<string, unknown> {
  return { ...planned.parse(path, type).hooks as object };
}

function hasHooks(planned: Planned, file: HooksFile): boolean {
  return Object.values(hooksIn(planned, file)).some((groups) => Array.isArray(groups) && groups.length > 0);
}

function withoutLinks(path: string): string {
  return unlessMissing(() => Deno.realPathSync(path)) ?? resolve(withoutLinks(dirname(path)), basename(path));
}
