import type { Waker, WakeResult } from "../../delivery/client.ts";
import { paneWaker } from "../../delivery/pane/waker.ts";
import type { Context } from "../../identity/context.ts";
import { watchProcess } from "../../platform/process_watch.ts";
import { type Peer, peerById, type WakeRoute } from "../../store/peers.ts";
import { Backoff } from "../../util/backoff.ts";
import { holdAgentApi } from "./agentapi.ts";
import { endpointOf, forgetEndpoint } from "./endpoint.ts";
import { isHeadlessProcess } from "./hooks.ts";
import { SIDECAR_VARIABLE } from "./mod.ts";
import { screen } from "./screen.ts";

/** Tells a managed instance's receiver which agy that instance runs. */
export const PROGRAM_VARIABLE = "C2C_AGY_PROGRAM";

const RETRIES = { firstMs: 1000, longestMs: 16_000 };

/**
 * Wakes a session's own conversation through `agy agentapi` once it has handed over its token, and until then through
 * its pane.
 */
export function agyWaker(context: Context, started: Peer): Waker | undefined {
  const { env, store } = context;
  const process = started.pid === null ? undefined : context.processes.get(started.pid);
  if (!process || isHeadlessProcess(process) || env(SIDECAR_VARIABLE) === started.sessionId) return undefined;
  const sendPointer = holdAgentApi(env(PROGRAM_VARIABLE) ?? "agy");
  const pane = paneWaker(context, started, screen);
  const hasGone = pane?.hasAgentGone ?? watchProcess(process.pid);
  const backoff = new Backoff(RETRIES);

  return {
    get route(): WakeRoute {
      return endpointOf(context, peerById(store, started.id)) ? "agentapi" : pane?.route ?? "awaiting_token";
    },
    hasAgentGone(peer): boolean {
      if (!hasGone(peer)) return false;
      if (endpointOf(context, peer)) forgetEndpoint(context, peer);
      return true;
    },
    isHoldingBack: (peer) => !endpointOf(context, peer) && (!pane || pane.isHoldingBack?.(peer) === true),
    async wake(pointer, peer): Promise<WakeResult> {
      const endpoint = endpointOf(context, peer);
      if (!endpoint) return await pane?.wake(pointer, peer) ?? { type: "retry", afterMs: 0 };
      const outcome = await sendPointer(peer.nativeId!, endpoint), afterMs = backoff.next();
      if (outcome !== "failed") backoff.reset();
      // A pointer that did not arrive after all is sent again in a minute.
      if (outcome === "sent" || outcome === "unknown") return { type: "sent" };
      if (outcome === "refused") forgetEndpoint(context, peer);
      // agy's output is not quoted, since it may hold the token.
      return { type: "retry", afterMs, reason: "`agy agentapi send-message` fails" };
    },
  };
}
