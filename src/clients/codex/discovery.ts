import type { SessionFacts } from "../../delivery/client.ts";
import type { Context } from "../../identity/context.ts";
import { listInstallations } from "../../install/mod.ts";
import { AppServer } from "./app_server.ts";
import { codexFolder, daemonPid, daemonSocket, isDaemon, rulesFile, threadLock, writtenAt } from "./folder.ts";

/** Those of the given threads that are conversations on the daemon, and whose hooks will report to this store. */
export async function discover(context: Context, threadIds: readonly string[]): Promise<SessionFacts[]> {
  const { env, roots } = context;
  const isInstalledHere = listInstallations(`${roots.stateHome}/installs`)
    .some(({ client, options }) => client === "codex" && options.brokerRoot === roots.named);
  const pid = daemonPid(env);
  // A sandbox hides the process, and a receiver started there would end with the command.
  const process = isInstalledHere && pid ? context.processes.get(pid) : undefined;
  if (!process || !isDaemon(process)) return [];

  const installedAt = writtenAt(rulesFile(codexFolder(env))) ?? Infinity;
  // A thread keeps the hooks that it was loaded with.
  const hasHooks = (id: string): boolean =>
    context.peer(id)?.nativeId === id || (writtenAt(threadLock(env, id)) ?? 0) >= installedAt;
  using server = await AppServer.connect({ socket: daemonSocket(env) });
  return (await server.conversations()).filter(({ id }) => threadIds.includes(id) && hasHooks(id))
    .map(({ id, cwd }) => ({ nativeId: id, cwd, pid }));
}
