import type { Context } from "../identity/context.ts";
import { defaultAliasFile } from "../identity/default_session.ts";
import { keepFiles, revokePermissions } from "../platform/sandbox.ts";

/**
 * What a command may do.
 *
 * | Access     | Files                                           | Network               | Programs                   |
 * | ---------- | ----------------------------------------------- | --------------------- | -------------------------- |
 * | `mail`     | writes c2c's own; also reads the clients' own   | none                  | until it reads mail        |
 * | `receiver` | the same                                        | if its waker needs it | if its waker needs them    |
 * | `setup`    | any                                             | none                  | yes                        |
 * | `open`     | any                                             | yes                   | yes                        |
 */
export type Access = "mail" | "receiver" | "setup" | "open";

/** Drops, for good, what `access` does not include, except the files that the user has `named`. */
export function narrow(access: Access, context: Context, named: { write?: string[]; read?: string[] } = {}): void {
  if (access === "mail" || access === "setup") revokePermissions("network");
  if (access === "setup" || access === "open") return;
  const { roots, clients, env } = context;
  const own = [roots.stateHome, roots.sessions, roots.named ?? [], roots.protected ?? []].flat();
  const others = [
    defaultAliasFile(context),
    context.headFile ?? [],
    ...clients.map((client) => [client.folder?.(env) ?? [], client.projectSettings?.(env) ?? []].flat()),
  ].flat();
  // Deno counts connecting to a local socket as writing to it.
  const wakeFiles = access === "receiver" ? clients.flatMap((client) => client.wakeFile?.(env) ?? []) : [];
  keepFiles({ write: [...own, ...wakeFiles, ...named.write ?? []], read: [...others, ...named.read ?? []] });
}
