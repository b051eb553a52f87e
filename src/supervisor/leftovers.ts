import { endSession } from "../delivery/turn/runner.ts";
import type { AgentProcess } from "../identity/agent_process.ts";
import type { Context } from "../identity/context.ts";
import { hasReceiver } from "../identity/liveness.ts";
import { isSameProcess, isSameSpace } from "../platform/pid_space.ts";
import { type Process, ProcessTable } from "../platform/processes.ts";
import { isEnded, listedPeers, type Peer } from "../store/peers.ts";
import { unlessMissing } from "../util/errors.ts";
import { waitUntil } from "../util/wait.ts";

const GRACE_MS = 3000;

/** The recorded process, if it is still running. A different process that has reused its pid does not count. */
export function stillRunning(table: ProcessTable, recorded: AgentProcess | undefined): Process | undefined {
  const process = recorded && table.get(recorded.pid);
  if (!process) return undefined;
  const isSame = isSameSpace(recorded.pidSpace, table.space)
    ? isSameStart(process, recorded.pidStart)
    : recorded.pidStart !== process.startedAt && // The clock may have been set since.
      isSameProcess(recorded, { pid: process.pid, pidStart: process.startedAt, pidSpace: table.space });
  return isSame ? process : undefined;
}

/** Signals the processes that are still running, matched by pid and start time, and returns them. */
export function signalIfSame(processes: readonly Process[], signal: Deno.Signal): Process[] {
  const running = survivors(processes);
  for (const { pid } of running) {
    try {
      unlessMissing(() => Deno.kill(pid, signal));
    } catch (error) {
      if (!(error instanceof Deno.errors.PermissionDenied)) throw error; // It runs as another user, as under sudo.
    }
  }
  return running;
}

/** Asks processes to end, and kills those that will not. */
export async function endProcesses(processes: readonly Process[]): Promise<void> {
  let left = processes;
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    left = signalIfSame(left, signal);
    if (await waitUntil(() => survivors(left).length === 0, { timeoutMs: GRACE_MS, everyMs: 100 })) return;
  }
}

/** The sessions that still have a receiver, though their agent is known to be gone. */
export function orphanedReceivers({ store, processes }: Context): Peer[] {
  const peers = new Map(listedPeers(store, "unended").map((peer) => [peer.id, peer]));
  return [...peers.values()].filter((peer) => {
    const { pid, pidStart, pidSpace } = peer;
    if (pid === null || isEnded(peer) || !isSameSpace(pidSpace, processes.space) || !hasReceiver(store, peer)) {
      return false;
    }
    const process = processes.get(pid);
    return !process || (pidStart !== null && process.startedAt > pidStart + 1);
  });
}

/** Marks sessions as ended, which makes their receivers exit by themselves. No process is signalled. */
export function endSessions({ store }: Context, peers: readonly Peer[]): void {
  for (const peer of peers) endSession(store, peer);
}

/** Those of some processes that are still running. */
export function survivors(processes: readonly Process[], table?: ProcessTable): Process[] {
  return processes.filter(({ pid, startedAt }) => isSameStart((table ??= new ProcessTable()).get(pid), startedAt));
}

// `ps` works a start time out from the clock, so two runs may differ by a second.
function isSameStart(process: Process | undefined, startedAt: number | null): boolean {
  return process !== undefined && startedAt !== null && Math.abs(process.startedAt - startedAt) <= 1;
}
