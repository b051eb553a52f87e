import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { settingsIn } from "../../install/mod.ts";
import { readText } from "../../platform/files.ts";
import { programsOnPath } from "../../platform/programs.ts";
import { outputOf } from "../../platform/run_program.ts";
import { resolve } from "../../util/paths.ts";
import { activeSessions, grokFolder } from "./folder.ts";
import { HOOKS_NAME } from "./install.ts";

// Earlier releases may drop what a tool hook adds, and that mail would be settled unseen.
const OLDEST_TESTED = [1, 0, 41];

/** What `doctor` looks at for Grok, besides the drift of its files. */
export const checks: readonly Check[] = [
  { name: "grok-version", run: checkVersion },
  { name: "grok-hooks", run: checkHooksAreOn },
  { name: "grok-sessions", run: checkSessions },
];

function checkVersion({ context, installations }: CheckContext): Finding[] {
  const [program] = programsOnPath("grok", context.env);
  if (!program || installations.length === 0) return [];
  const [version] = /\d+\.\d+\.\d+/.exec(outputOf(program, { args: ["--version"] }) ?? "") ?? [];
  if (!version) return [];
  const lead = version.split(".").map((part, at) => Number(part) - OLDEST_TESTED[at]!).find(Boolean) ?? 0;
  if (lead >= 0) return [{ status: "ok", message: `Grok ${version} shows its model what a tool hook adds` }];
  return [{
    status: "failure",
    code: "OLD",
    message: `Grok ${version} may drop the mail that c2c hands it after a tool call`,
    remedy: `Run \`grok update\`, for ${OLDEST_TESTED.join(".")} or later`,
  }];
}

function checkHooksAreOn({ context, installations }: CheckContext): Finding[] {
  if (installations.length === 0) return [];
  const folder = resolve(context.cwd, grokFolder(context.env));
  const switchedOff = (cause: string, remedy: string): Finding[] =>
    disabled(`${cause}, so mail may not reach Grok by itself`, remedy);
  const policy = ["/etc/grok", folder].flatMap((at) => [`${at}/requirements.toml`, `${at}/managed_config.toml`])
    .find((path) => {
      const { allow_managed_hooks_only, allowManagedHooksOnly } = settingsIn(path, "toml");
      return [allow_managed_hooks_only, allowManagedHooksOnly].some((value) => (value ?? false) !== false);
    });
  if (policy) return switchedOff(`${policy} allows only managed hooks`, "Ask your administrator to change that");
  const list = `${folder}/disabled-hooks`;
  if (readText(list)?.split("\n").some((line) => line.trim().startsWith(`global/${HOOKS_NAME}:`))) {
    return switchedOff(`${list} names a hook of c2c's`, "Type /hooks in Grok, and switch it on there");
  }
  return [{ status: "ok", message: "No setting switches Grok's hooks off here" }];
}

function checkSessions({ context, installations }: CheckContext): Finding[] {
  if (installations.length === 0) return [];
  return activeSessions(context.env).filter(({ id, pid }) => context.processes.get(pid) && !context.peer(id))
    .map(({ pid }) => ({
      status: "warning",
      code: "UNHOOKED",
      message: `The Grok with pid ${pid} has run none of c2c's hooks, so it has no alias`,
      remedy: "Start it again, and its leader too (`grok leader kill`). `/hooks` there shows whether they are on",
    }));
}
