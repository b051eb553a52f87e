// What c2c changes about the model's calls of Cline's own tools.
import { lstatSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { ToolCall } from "./api.ts";

const PATCHED_FILE = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/** Whether a call edits only files in `folder`, or `undefined` if it is no edit. */
export function editsWithin(
  { toolName, input }: ToolCall,
  { folder, cwd }: { folder: string; cwd: string },
): boolean | undefined {
  if (toolName !== "editor" && toolName !== "apply_patch") return undefined;
  const fields = typeof input === "object" ? input : { input };
  const paths = toolName === "editor"
    ? [fields?.path]
    : Array.from(`${fields?.input}`.matchAll(PATCHED_FILE), (match) => match[1]!.trim());
  const root = `${nearestRealPath(folder)}/`;
  const isInside = (path: unknown): boolean =>
    // After a link, ".." leads elsewhere than its spelling says.
    typeof path === "string" && !path.split("/").includes("..") &&
    `${nearestRealPath(resolve(cwd, path))}/`.startsWith(root);
  return paths.length > 0 && paths.every(isInside);
}

/** The input of a shell call in which each command that mentions c2c has these variables, since no hook can set any. */
export function withVariables({ toolName, input }: ToolCall, variables: Record<string, string>): object | undefined {
  const settings = Object.entries(variables).map(([name, value]) => `${name}='${value.replaceAll("'", "'\\''")}'`);
  if (toolName !== "run_commands" || typeof input !== "object" || !input?.commands || !settings.length) {
    return undefined;
  }
  const commands = [input.commands].flat().map((command) =>
    typeof command === "string" && /(^|[\s;&|(`/])c2c(\s|$)/.test(command)
      ? `export ${settings.join(" ")}; ${command}`
      : command
  );
  return { ...input, commands };
}

/** Where a path really leads, or else the nearest folder above it that exists. A broken link leads nowhere. */
function nearestRealPath(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) ? realpathSync(path) : nearestRealPath(dirname(path));
  } catch {
    return undefined;
  }
}
