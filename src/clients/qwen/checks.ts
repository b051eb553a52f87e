import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { settingsIn } from "../../install/mod.ts";
import { valueAt } from "../../supervisor/jobs/headless.ts";
import { resolve } from "../../util/paths.ts";
import { isOurInputFile } from "./install.ts";
import { qwenFolder } from "./mod.ts";

const SYSTEM_FOLDER = Deno.build.os === "darwin" ? "/Library/Application Support/QwenCode" : "/etc/qwen-code";

/** What `doctor` looks at for Qwen Code, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "qwen-settings", run: checkSettings }];

function checkSettings({ context: { env, cwd }, installations }: CheckContext): Finding[] {
  if (installations.length === 0) return [];
  // The highest precedence comes first.
  const files = [
    env("QWEN_CODE_SYSTEM_SETTINGS_PATH") ?? `${SYSTEM_FOLDER}/settings.json`,
    ".qwen/settings.json",
    `${qwenFolder(env)}/settings.json`,
  ].map((path) => resolve(cwd, path));
  const inForce = (key: string): { path: string; value: unknown } | undefined =>
    files.map((path) => ({ path, value: valueAt(settingsIn(path, "json"), key) }))
      .find(({ value }) => value !== undefined);
  const noHooks = inForce("disableAllHooks"), input = inForce("dualOutput.inputFile");
  if (noHooks?.value === true) {
    return disabled(`"disableAllHooks" in ${noHooks.path} keeps mail from Qwen Code`, "Remove that setting");
  }
  if (input && !isOurInputFile(input.value)) {
    return disabled(
      `"dualOutput.inputFile" in ${input.path} names another file than c2c's, so nothing wakes Qwen Code`,
      "Remove that setting, and run `c2c install qwen`. Where you need your own file, give `qwen --input-file`",
    );
  }
  return [{ status: "ok", message: "No setting switches c2c's hooks or input file off in Qwen Code" }];
}
