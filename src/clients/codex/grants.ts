import { settingsIn } from "../../install/mod.ts";
import type { LaunchRequest } from "../../supervisor/launcher.ts";
import { resolve } from "../../util/paths.ts";
import type { AppServer } from "./app_server.ts";
import { codexFolder } from "./folder.ts";

/** Turns off approvals and the sandbox. */
export const BYPASS = "--dangerously-bypass-approvals-and-sandbox";

const LOAD_TIMEOUT_MS = 60_000;
const NO_LIMITS = ['approval_policy="never"', 'sandbox_mode="danger-full-access"'];
const SWITCHES = new Map([
  [BYPASS, NO_LIMITS],
  ["--yolo", NO_LIMITS],
  ["--approve-for-me", ['approvals_reviewer="auto_review"', 'sandbox_mode="workspace-write"']],
]);
const KEYS = new Map([
  ["-s", "sandbox_mode"],
  ["--sandbox", "sandbox_mode"],
  ["-a", "approval_policy"],
  ["--ask-for-approval", "approval_policy"],
]);
const PERMISSION_KEY = /^(sandbox_|approval|default_permissions|permissions\b)/;

/** The overrides of Codex's config for `--trust-folder` and `--allow-edits`. They count for one run. */
export function grantOverrides(request: LaunchRequest): string[] {
  // The path is a key of an inline table, since Codex splits the key of an override at each dot.
  const trust = `projects={${JSON.stringify(request.context.cwd)}={trust_level="trusted"}}`;
  return asOverrides([...request.trustFolder ? [trust] : [], ...request.allowEdits ? editOverrides(request) : []]);
}

function editOverrides({ context: { cwd, env }, note }: LaunchRequest): string[] {
  const config = settingsIn(resolve(cwd, `${codexFolder(env)}/config.toml`), "toml");
  const profile = config.default_permissions;
  if (profile === ":read-only") return ['default_permissions=":workspace"'];
  // A sandbox mode would take the place of the user's profile, and so of what that denies.
  if (typeof profile === "string" && !profile.startsWith(":")) {
    note(`Your permission profile "${profile}" decides what Codex may edit, whatever --allow-edits says`);
  }
  return profile || config.sandbox_mode === "danger-full-access" ? [] : ['sandbox_mode="workspace-write"'];
}

/**
 * Takes the options that set permissions out of some arguments, and gives them as overrides for an app-server. A
 * terminal on a remote server exits if it is given any of them with a thread to resume.
 */
export function splitPermissions(args: readonly string[]): { overrides: string[]; rest: string[] } {
  const settings: string[] = [], rest: string[] = [], words = [...args];
  for (let word; (word = words.shift()) !== undefined;) {
    if (word === "--") return { overrides: asOverrides(settings), rest: [...rest, word, ...words] };
    const [, name = word, joined] = /^(--[\w-]+(?==)|-[sac](?=.))=?(.*)$/s.exec(word) ?? [];
    const take = (): string => joined ?? words.shift() ?? "";
    if (SWITCHES.has(name)) settings.push(...SWITCHES.get(name)!);
    else if (KEYS.has(name)) settings.push(`${KEYS.get(name)}=${JSON.stringify(take())}`);
    else if (/^(-c|--config)$/.test(name) && PERMISSION_KEY.test(joined ?? words[0] ?? "")) settings.push(take());
    else rest.push(word);
  }
  return { overrides: asOverrides(settings), rest };
}

/** What a server's config says of permissions, with its overrides applied. */
interface Permissions {
  approval_policy?: unknown;
  approvals_reviewer?: string;
  sandbox_mode?: string;
  default_permissions?: string;
  projects?: Record<string, { trust_level?: string }>;
}

/**
 * Loads a thread with the permissions that the server would give a new one. Left to the terminal, it would have those
 * of its last turn, such as an earlier `--yolo`, whatever this run's options say.
 */
export async function loadWithPermissions(
  server: AppServer,
  { threadId, request: { context: { cwd, repository }, model } }: { threadId: string; request: LaunchRequest },
): Promise<void> {
  const { config } = await server.request<{ config: Permissions }>("config/read", { cwd });
  const trust = [cwd, repository.worktree, repository.path ?? cwd].map((path) => config.projects?.[path]?.trust_level);
  const usualSandbox = trust.find(Boolean) === "trusted" ? "workspace-write" : "read-only";
  const permissions = config.sandbox_mode ? undefined : config.default_permissions;
  await server.request("thread/resume", {
    threadId,
    model,
    excludeTurns: true,
    approvalPolicy: config.approval_policy ?? "on-request",
    approvalsReviewer: config.approvals_reviewer ?? "user",
    ...permissions ? { permissions } : { sandbox: config.sandbox_mode ?? usualSandbox },
  }, LOAD_TIMEOUT_MS);
  await server.request("thread/unsubscribe", { threadId });
}

function asOverrides(settings: string[]): string[] {
  return settings.flatMap((setting) => ["-c", setting]);
}
