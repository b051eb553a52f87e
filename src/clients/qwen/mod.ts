import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";
import { observe } from "./observe.ts";

/** Holds the pid of the `qwen` command, which differs for each terminal and is set before the settings are read. */
export const LAUNCHER_VARIABLE = "QWEN_CODE_LAUNCHER_PID";

/** Qwen Code's own folder. */
export function qwenFolder(env: Env): string {
  return (env("QWEN_HOME") ?? "~/.qwen").replace(/^~(?=\/|$)/, () => env("HOME") ?? "");
}

/** The settings of the project for which a hook runs. */
export function projectSettings(env: Env): string | undefined {
  const project = env("QWEN_PROJECT_DIR");
  return project && `${project}/.qwen/settings.json`;
}

/**
 * The file whose lines a terminal submits as prompts. It lies outside c2c's state folder, which every sandbox can
 * write.
 */
export function inputFile(env: Env): string | undefined {
  const launcher = env(LAUNCHER_VARIABLE);
  return launcher && `${qwenFolder(env)}/c2c/${launcher}.jsonl`;
}

/** Qwen Code. */
export const qwen: KnownClient = {
  name: "qwen",
  title: "Qwen Code",
  processNames: ["qwen", "qwen-code"],
  isShellOf: (env) => env("QWEN_CODE_SESSION_ID") !== undefined,
  sessionId: ({ env }) => env("QWEN_CODE_SESSION_ID"),
  identityVariables: [
    ...["QWEN_CODE", LAUNCHER_VARIABLE, "QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_PROJECT_DIR", "QWEN_CODE_AGENT_ID"],
    ...["QWEN_CODE_PROMPT_ID", "QWEN_CODE_MESSAGING_*", "QWEN_CODE_PRIVATE_*"],
  ],
  folder: qwenFolder,
  projectSettings,
  wakeFile: inputFile,
  shellOutputLimit: 20_000,
  remedy: "run `c2c install qwen`, then start `qwen` again, without --input-file",
  routeNames: { polled_queue: "its input file" },
  observe,
  hooks: async () => (await import("./hooks.ts")).adapter,
  headless: async () => (await import("./headless.ts")).adapter,
  installer: async () => (await import("./install.ts")).installer,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
};
