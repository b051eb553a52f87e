import { agentStatus } from "../../delivery/status/status.ts";
import { aliasOwner } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import type { Instance } from "../../supervisor/instance.ts";
import { findInstance } from "../../supervisor/places.ts";
import type { TeamSession } from "../../team/tmux.ts";
import { sleep } from "../../util/wait.ts";
import { type Call, perform } from "../operation.ts";
import { ping } from "../peers/ping.ts";

/** Whether a new member was seen to wake. */
export interface Proof {
  state: "started" | "unproven" | "failed";
  route?: string;
  reason?: string;
}

const LOOK_EVERY_MS = 250;
// A client joins the bus a moment before it begins its first prompt, which would carry the ping and prove no wake.
const SECONDS_TO_FIRST_PROMPT = 5;

/** Waits until a member that has just been started is through its first prompt, and then wakes it with a ping. */
export async function proveWake(
  call: Call,
  { alias, session, timeoutSeconds }: { alias: string; session: TeamSession; timeoutSeconds: number },
): Promise<Proof> {
  const deadline = performance.now() + timeoutSeconds * 1000;
  const withScreen = (reason: string): string => `${reason}. Its window shows:\n${session.lastLines(alias)}`;
  let reason = "it has not joined the bus", instance: Instance | undefined;
  for (; performance.now() < deadline && !call.signal?.aborted; await sleep(LOOK_EVERY_MS, call.signal)) {
    instance ??= findInstance(call, alias)?.instance; // This runs git, so it is not repeated once it has succeeded.
    if (!instance?.isRunning) {
      if (session.hasEnded(alias)) return { state: "failed", reason: withScreen("it ended as it started") };
      continue;
    }
    const context = call.fork(), peer = aliasOwner(call.store, call.broker.id, alias);
    if (!peer || peer.sessionId !== instance.read()?.sessionId) continue;
    const { activity, failure, holds, wake } = agentStatus(context, peer);
    if (failure || holds.length > 0) return { state: "unproven", reason: wake.reason };
    reason = activity === "busy" ? "it is still in a turn" : wake.reason;
    const isFirstPromptDue = peer.turn.startedAt === undefined && now() - peer.turn.since < SECONDS_TO_FIRST_PROMPT;
    if (activity !== "idle" || !wake.expected || isFirstPromptDue) continue;
    const report = await perform(context, ping, { alias, timeout: Math.max(0, deadline - performance.now()) / 1000 });
    if (report.ok) return { state: "started", route: report.route };
    reason = report.reason!;
  }
  return { state: "unproven", reason: withScreen(reason) };
}
