import { unlessMissing } from "../util/errors.ts";
import { isWithin } from "../util/paths.ts";
import { realPath } from "./files.ts";
import { codeFolder, selfCommand } from "./self.ts";

/** The file that identifies this machine. Every command may read it, whatever other access it gives up. */
export const MACHINE_ID_FILE = "/etc/machine-id";

/** Permanently revokes access to all files except these and c2c's own code. */
export function keepFiles({ write, read = [] }: { write: readonly string[]; read?: readonly string[] }): void {
  // Paths to write may not exist yet, so they need `realPath`. Missing read-only paths will mostly never exist, so the
  // cheaper `Deno.realPathSync` is enough for them.
  const writable = withRealPaths(write, realPath);
  const readable = withRealPaths(read, (path) => unlessMissing(() => Deno.realPathSync(path)) ?? path);
  keepOnly("write", writable);
  keepOnly("read", [...writable, ...readable, selfCommand().at(-1)!, codeFolder(), MACHINE_ID_FILE]);
}

/** Permanently revokes the permission to write outside these folders. */
export function keepWriting(folders: readonly string[]): void {
  keepOnly("write", withRealPaths(folders, realPath));
}

/** Permanently revokes the permission to start or signal programs, or to open sockets. */
export function revokePermissions(...rights: ("programs" | "network")[]): void {
  for (const right of rights) Deno.permissions.revokeSync({ name: right === "programs" ? "run" : "net" });
}

// Deno grants a path as it is spelt, while a client or the system may name the same file by its real path.
function withRealPaths(paths: readonly string[], follow: (path: string) => string): string[] {
  return outermost(paths).flatMap((path) => {
    try {
      return [path, follow(path)];
    } catch {
      return [path]; // Whatever needs a folder that cannot be entered will say so.
    }
  });
}

// A path that was asked for by name stays granted when the grant on `/` goes.
function keepOnly(name: "read" | "write", paths: readonly string[]): void {
  for (const path of outermost(paths)) Deno.permissions.requestSync({ name, path });
  Deno.permissions.revokeSync({ name, path: "/" });
}

function outermost(paths: readonly string[]): string[] {
  return [...new Set(paths)].filter((path, _, all) => !all.some((other) => other !== path && isWithin(path, other)));
}
