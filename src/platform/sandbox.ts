import { isWithin } from "../util/paths.ts";
import { realPath } from "./files.ts";
import { codeFolder, selfCommand } from "./self.ts";

/** The one file outside its own that every command may read, to know this machine by. */
export const MACHINE_ID_FILE = "/etc/machine-id";

/** Drops, for good, the right to any files but these and c2c's own code. */
export function keepFiles({ write, read = [] }: { write: readonly string[]; read?: readonly string[] }): void {
  // What c2c writes may not exist yet. Most of what it only reads never will, and so gets the cheaper look.
  const writable = withRealPaths(write, realPath);
  const readable = withRealPaths(read, Deno.realPathSync);
  keepOnly("write", writable);
  keepOnly("read", [...writable, ...readable, selfCommand().at(-1)!, codeFolder(), MACHINE_ID_FILE]);
}

/** Drops, for good, the right to start or signal programs, or to open sockets. */
export function revokePermissions(...rights: ("programs" | "network")[]): void {
  for (const right of rights) Deno.permissions.revokeSync({ name: right === "programs" ? "run" : "net" });
}

// Deno grants a path as it is spelt, while a client or the system may name the same file by its real path.
function withRealPaths(paths: readonly string[], follow: (path: string) => string): string[] {
  return outermost(paths).flatMap((path) => {
    try {
      return [path, follow(path)];
    } catch {
      return [path]; // Whatever needs a folder that is missing, or cannot be entered, will say so.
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
