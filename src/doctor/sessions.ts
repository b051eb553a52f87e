import type { Client } from "../delivery/client.ts";
import { startReceiver } from "../delivery/receiver/detached.ts";
import { isReceiverDismissed } from "../delivery/receiver/dismissal.ts";
import { describeFailure } from "../delivery/status/forecast.ts";
import { type AgentStatus, agentStatus } from "../delivery/status/status.ts";
import { runningPeers } from "../delivery/status/survey.ts";
import type { Context } from "../identity/context.ts";
import { hasReceiver, type Liveness } from "../identity/liveness.ts";
import { asksHeldBy } from "../store/asks.ts";
import { unread } from "../store/inbox.ts";
import type { Peer } from "../store/peers.ts";
import { endSessions, orphanedReceivers } from "../supervisor/leftovers.ts";
import { waitUntil } from "../util/wait.ts";
import { ageOf } from "./age.ts";
import type { Finding } from "./check.ts";

const RECEIVER_TIMEOUT_MS = 5000;

/** Finds the problems that keep mail from reaching the running sessions of this machine. */
export function checkSessions(context: Context<Client>): Finding[] {
  const orphans = orphanedReceivers(context);
  const running = runningSessions(context).filter(({ peer }) => !orphans.some(({ id }) => id === peer.id));
  const findings = [
    ...orphans.map((peer): Finding => ({
      status: "warning",
      code: "ORPHAN",
      message: `${peer.alias} has ended, but its receiver is still running`,
      remedy: "Run `c2c doctor --fix`, or `c2c sweep`",
      fix: () => endSessions(context, [peer]),
    })),
    ...running.flatMap(({ peer, liveness }) => checkSession(context, peer, liveness)),
  ];
  return findings.length > 0 ? findings : [{ status: "ok", message: `No session is deaf (${running.length} running)` }];
}

/** Starts the receivers that running sessions lack, where that can be done from outside. Gives those sessions. */
export async function rearm(context: Context<Client>): Promise<Peer[]> {
  const started: Peer[] = [];
  for (const { peer } of runningSessions(context)) {
    const client = context.client(peer.client);
    if (peer.nativeId === null || hasReceiver(context.store, peer)) continue;
    if (!(await client?.hooks?.())?.detachesReceiver) continue;
    await using _receiver = startReceiver(client!, peer);
    started.push(peer);
  }
  const isArmed = (peer: Peer): boolean => hasReceiver(context.store, peer);
  await waitUntil(() => started.every(isArmed), { timeoutMs: RECEIVER_TIMEOUT_MS });
  return started.filter(isArmed);
}

function runningSessions(context: Context<Client>): { peer: Peer; liveness: Liveness }[] {
  return runningPeers(context).filter(({ peer }) => !isReceiverDismissed(context.store, peer));
}

// Do-not-disturb and the guards hold mail back on purpose, so they are no finding.
function checkSession(context: Context<Client>, peer: Peer, liveness: Liveness): Finding[] {
  const status = agentStatus(context, peer, { liveness });
  const times = unread(context.store, peer.id).filter(({ topic }) => topic === null).map(({ ts }) => ts).toArray();
  const hasWork = times.length > 0 || asksHeldBy(context.store, peer.id).length > 0;
  return [blockFinding(peer, { status, hasWork }) ?? [], wakeFinding(peer, { status, times }) ?? []].flat();
}

function blockFinding(
  { alias }: Peer,
  { status, hasWork }: { status: AgentStatus; hasWork: boolean },
): Finding | undefined {
  const { failure, blockedSince } = status;
  if (blockedSince === undefined) return undefined;
  if (!failure) {
    const message = `${alias} has been waiting for approval for ${ageOf(blockedSince)}`;
    return {
      status: "warning",
      code: "APPROVAL",
      message,
      remedy: "Run `c2c approval-list`, or answer in its terminal",
    };
  }
  return {
    status: hasWork ? "failure" : "warning",
    code: "FAILING",
    message: `${alias} has been failing for ${ageOf(blockedSince)}: ${describeFailure(failure)}`,
    remedy:
      "Its terminal shows the whole error. c2c wakes it again by itself, and `c2c delegate ID ALIAS` moves an ask",
  };
}

function wakeFinding(
  { alias, nativeId }: Peer,
  { status: { obstacle }, times }: { status: AgentStatus; times: number[] },
): Finding | undefined {
  if (!obstacle) return undefined;
  if (times.length > 0) {
    const message = `${alias} has ${times.length} unread, the oldest for ${ageOf(times[0]!)}, and nothing to wake it`;
    return { status: "failure", code: "DEAF", message, remedy: obstacle.reason };
  }
  if (nativeId === null) return undefined;
  return { status: "warning", code: "UNARMED", message: `${alias} would not wake for mail`, remedy: obstacle.reason };
}
