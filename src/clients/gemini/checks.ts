import type { Check, Examination, Finding } from "../../doctor/check.ts";
import { Refusal } from "../../errors.ts";
import { readConfig } from "../../install/mod.ts";
import { resolve } from "../../paths.ts";
import { HOOK_NAME } from "./install.ts";
import { geminiFolder } from "./mod.ts";

type HooksConfig = { enabled?: unknown; disabled?: unknown };

/** What `doctor` looks at for Gemini CLI, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "gemini-hooks", run: checkHooksAreOn }];

function checkHooksAreOn({ context, installations }: Examination): Finding[] {
  if (installations.length === 0) return [];
  const strongestFirst = [`${context.cwd}/.gemini`, resolve(context.cwd, geminiFolder(context.env))]
    .map((folder) => `${folder}/settings.json`).map((path) => ({ path, ...hooksConfigIn(path) }));
  const deciding = strongestFirst.find(({ enabled }) => typeof enabled === "boolean");
  const culprit = deciding?.enabled === false
    ? deciding
    : strongestFirst.find(({ disabled }) => [disabled].flat().includes(HOOK_NAME));
  if (!culprit) return [{ status: "ok", message: "No setting switches Gemini CLI's hooks off here" }];
  return [{
    status: "failure",
    code: "DISABLED",
    message: `"hooksConfig" in ${culprit.path} switches c2c's hooks off, so no mail reaches Gemini CLI by itself`,
    remedy: `Remove "enabled": false there, and "${HOOK_NAME}" from "disabled"`,
  }];
}

function hooksConfigIn(path: string): HooksConfig {
  try {
    const { enabled, disabled } = { ...readConfig(path, "json").hooksConfig as HooksConfig };
    return { enabled, disabled };
  } catch (error) {
    if (error instanceof Refusal) return {}; // Gemini CLI reports that itself.
    throw error;
  }
}
