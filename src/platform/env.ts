/** Reads an environment variable. One that is empty or only blanks counts as unset. */
export type Env = (name: string) => string | undefined;

/** This process's environment. */
export const processEnv: Env = (name) => Deno.env.get(name)?.trim() || undefined;

/** Whether a switch such as `C2C_COORDINATOR=1` is on. */
export function isOn(value: string | undefined): boolean {
  return value !== undefined && !["0", "false", "no", "off"].includes(value.toLowerCase());
}

/** Whether an agent's sandbox, by its own account, holds this process. */
export function isInAgentSandbox(): boolean {
  return isOn(processEnv("SANDBOX_RUNTIME")) || processEnv("CODEX_SANDBOX") !== undefined;
}

/** Whether that sandbox is a Mac's. */
export function isInSeatbelt(): boolean {
  return Deno.build.os === "darwin" && isInAgentSandbox();
}
