import type { Client } from "../delivery/client.ts";
import { isOverdue } from "../delivery/policy/due.ts";
import { startReceiver } from "../delivery/receiver/detached.ts";
import { isReceiverDismissed } from "../delivery/receiver/dismissal.ts";
import { forecast } from "../delivery/status/forecast.ts";
import type { Context } from "../identity/context.ts";
import { hasReceiver, type Liveness, livenessOf } from "../identity/liveness.ts";
import { unread } from "../store/inbox.ts";
import { listedPeers, type Peer, peerById } from "../store/peers.ts";
import { dismiss, orphanedReceivers } from "../supervisor/leftovers.ts";
import { waitUntil } from "../util/wait.ts";
import { ageOf } from "./age.ts";
import type { Finding } from "./check.ts";

const RECEIVER_TIMEOUT_MS = 5000;
const WAKING_MAIL = { verdict: "wake", reason: "it is addressed to the recipient" } as const;

/** What keeps mail from the running sessions of this machine. */
export function checkSessions(context: Context<Client>): Finding[] {
  const orphans = orphanedReceivers(context);
  const running = runningSessions(context).filter(({ peer }) => !orphans.some(({ id }) => id === peer.id));
  const findings = [
    ...orphans.map((peer): Finding => ({
      status: "warning",
      code: "ORPHAN",
      message: `${peer.alias} has ended, but its receiver is still running`,
      remedy: "Run `c2c doctor --fix`, or `c2c sweep`",
      fix: () => dismiss(context, [peer]),
    })),
    ...running.flatMap(({ peer, liveness }) => checkSession(context, peer, liveness) ?? []),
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
  const { store } = context;
  return [...new Set(listedPeers(store).map(({ id }) => id))].map((id) => peerById(store, id))
    .map((peer) => ({ peer, liveness: livenessOf(context, peer, { readOnly: true }) }))
    .filter(({ peer, liveness }) => liveness !== "dead" && !isReceiverDismissed(store, peer));
}

function checkSession(context: Context<Client>, peer: Peer, liveness: Liveness): Finding | undefined {
  const { store } = context, { alias } = peer;
  // Do-not-disturb and the guards hold mail back on purpose, so the question is only whether anything could wake it.
  const { expected, reason } = forecast(context, peer, { liveness, decision: WAKING_MAIL });
  const times = unread(store, peer.id).filter(({ topic }) => topic === null).map(({ ts }) => ts).toArray();
  const waiting = (): string => `${alias} has ${times.length} unread, the oldest for ${ageOf(times[0]!)}`;
  if (expected === false && times.length > 0) {
    return { status: "failure", code: "DEAF", message: `${waiting()}, and nothing to wake it`, remedy: reason };
  }
  if (expected === false && peer.nativeId !== null) {
    return { status: "warning", code: "UNARMED", message: `${alias} would not wake for mail`, remedy: reason };
  }
  if (!hasReceiver(store, peer) || !isOverdue(store, peer)) return undefined;
  return {
    status: "failure",
    code: "DEAF",
    message: `${waiting()}, and its receiver's wakes begin no turn`,
    remedy: `Close any dialog that is open there and type a prompt, then run \`c2c ping ${alias}\``,
  };
}
