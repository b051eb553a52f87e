import type { SessionFacts } from "../../delivery/client.ts";
import { describeProcess } from "../../identity/agent_process.ts";
import type { Context } from "../../identity/context.ts";
import { listInstallations } from "../../install/mod.ts";
import { isEnded } from "../../store/peers.ts";
import { AppServer } from "./app_server.ts";
import { codexFolder, daemonPid, daemonSocket, isDaemon, loadedAt, rulesFile, writtenAt } from "./folder.ts";
import { agentsIn, predecessorAmong, sharingTerminal } from "./succession.ts";

/** Those of the given threads that are conversations on the daemon, and whose hooks will report to this store. */
export async function discover(context: Context, threadIds: readonly string[]): Promise<SessionFacts[]> {
  const { store, env, roots } = context;
  const isInstalledHere = listInstallations(`${roots.stateHome}/installs`)
    .some(({ client, options }) => client === "codex" && options.brokerRoot === roots.named);
  const pid = daemonPid(env);
  // A sandbox hides the process, and a receiver started there would end with the command.
  const process = isInstalledHere && pid ? context.processes.get(pid) : undefined;
  if (!process || !isDaemon(process)) return [];

  const installedAt = writtenAt(rulesFile(codexFolder(env))) ?? Infinity;
  const isCurrent = (id: string): boolean => context.peer(id)?.nativeId === id;
  // A thread keeps the hooks that it was loaded with.
  const hasHooks = (id: string): boolean => isCurrent(id) || loadedAt(env, id) >= installedAt;
  using server = await AppServer.connect({ socket: daemonSocket(env) });
  const threads = await Promise.all(
    (await server.conversations()).sort((a, b) => loadedAt(env, a.id) - loadedAt(env, b.id))
      .map(async (thread) => ({ ...thread, terminal: await server.terminalOf(thread.id) })),
  );
  // A thread that its terminal has left for a later one stays loaded for a minute.
  const shown = threads.filter(({ id, terminal }, index) =>
    (isCurrent(id) && !isEnded(context.peer(id)!)) || !terminal ||
    !threads.slice(index + 1).some((later) => later.terminal === terminal)
  );
  const agents = agentsIn(store, describeProcess(context, process.pid));
  return await Promise.all(
    shown.filter(({ id }) => threadIds.includes(id) && hasHooks(id)).map(async ({ id, cwd }) => {
      const predecessor = predecessorAmong(context, await sharingTerminal(server, id, agents), { threadId: id });
      return { nativeId: id, cwd, pid, predecessorId: predecessor?.id };
    }),
  );
}
