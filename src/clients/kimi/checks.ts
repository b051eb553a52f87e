import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { readConfig } from "../../install/mod.ts";
import type { Row } from "../../platform/rows.ts";
import { resolve } from "../../util/paths.ts";
import { kimiFolder } from "./folder.ts";

const HOOK_KEYS = ["event", "command", "matcher", "timeout"];
const LONGEST_TIMEOUT = 600;
// These are the hook events of Kimi 2.1.0.
const EVENTS = `PreToolUse PostToolUse PostToolUseFailure PermissionRequest PermissionResult UserPromptSubmit
  UserPromptQueued TurnStarted Stop StopFailure Interrupt SessionStart SessionEnd SessionHeartbeat SubagentStart
  SubagentStop TaskStarted PreCompact PostCompact Notification`.split(/\s+/);

/** What `doctor` looks at for Kimi, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "kimi-hooks", run: checkHooksLoad }];

function checkHooksLoad({ context, installations }: CheckContext): Finding[] {
  // A config that does not parse is reported with the drift.
  if (installations.length === 0 || installations.some(({ problem }) => problem)) return [];
  const path = resolve(context.cwd, `${kimiFolder(context.env)}/config.toml`);
  const hooks = [readConfig(path, "toml").hooks ?? []].flat() as Row[];
  const flaw = hooks.map(flawIn).find(Boolean);
  if (flaw) {
    return disabled(
      `A hook in ${path} has ${flaw}, so Kimi runs none of them`,
      `Give each [[hooks]] an event, a command, and at most a matcher and a timeout of 1 to ${LONGEST_TIMEOUT}`,
    );
  }
  const unknown = hooks.find(({ event }) => !EVENTS.includes(`${event}`));
  if (!unknown) return [{ status: "ok", message: "Kimi's hooks are of the form that it accepts" }];
  return [{
    status: "warning", // A later Kimi may know it.
    message: `A hook in ${path} has the event ${JSON.stringify(unknown.event)}, which Kimi 2.1.0 does not know`,
    remedy: "If yours does not either, it runs no hook at all: correct that one, or take it out",
  }];
}

function flawIn(hook: Row): string | undefined {
  const { event, command, matcher = "", timeout = 1 } = hook;
  const stray = Object.keys(hook).find((key) => !HOOK_KEYS.includes(key));
  if (stray !== undefined) return `the key ${JSON.stringify(stray)}`;
  if (!event || !command || typeof command !== "string") return "no event or no command";
  if (typeof matcher !== "string") return "a matcher that is no string";
  const isInRange = Number.isInteger(timeout) && Number(timeout) >= 1 && Number(timeout) <= LONGEST_TIMEOUT;
  return isInRange ? undefined : `the timeout ${JSON.stringify(timeout)}`;
}
