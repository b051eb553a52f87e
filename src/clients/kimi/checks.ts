import type { Check, Examination, Finding } from "../../doctor/check.ts";
import { readConfig } from "../../install/mod.ts";
import { resolve } from "../../paths.ts";
import { kimiFolder } from "./mod.ts";

const HOOK_KEYS = ["event", "command", "matcher", "timeout"];

/** What `doctor` looks at for Kimi, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "kimi-hooks", run: checkHooksLoad }];

function checkHooksLoad({ context, installations }: Examination): Finding[] {
  // A config that does not parse is reported with the drift.
  if (installations.length === 0 || installations.some(({ problem }) => problem)) return [];
  const path = resolve(context.cwd, `${kimiFolder(context.env)}/config.toml`);
  const hooks = [readConfig(path, "toml").hooks ?? []].flat();
  const stray = hooks.flatMap((hook) => Object.keys(hook)).find((key) => !HOOK_KEYS.includes(key));
  if (stray === undefined) return [{ status: "ok", message: "Kimi's hooks have only the keys that it accepts" }];
  return [{
    status: "failure",
    code: "DISABLED",
    message: `A hook in ${path} has the key ${JSON.stringify(stray)}, which Kimi rejects`,
    remedy: `Leave only ${HOOK_KEYS.join(", ")} in each [[hooks]]`,
  }];
}
