import type { TurnEvent } from "../../delivery/turn/events.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import { tailOf } from "../../platform/log_tail.ts";
import { parseOrNull, type Row, text } from "../../platform/rows.ts";
import type { Peer } from "../../store/peers.ts";

const TAIL_BYTES = 64 * 1024;

/** Reports a request that is being retried. Qwen Code retries a rate limit for over half an hour, and fires no hook. */
export function observe(peer: Peer): TurnEvent[] {
  const failure = peer.turn.state === "working" ? latestFailure(peer) : undefined;
  return failure && failure.kind !== peer.turn.failure?.kind ? [{ type: "fail", ...failure, willRetry: true }] : [];
}

/** Why the turn's latest request failed, if it did. The peer's `clientState` is the path of its transcript. */
export function latestFailure({ turn, clientState }: Peer): ReturnType<typeof failureFrom> | undefined {
  const line = tailOf(clientState ?? undefined, TAIL_BYTES).split("\n")
    .findLast((line) => /"event\.name":"qwen-code\.api_(error|response)"/.test(line) && line.includes(`"${turn.id}"`));
  const request = (parseOrNull(line ?? "") as { systemPayload?: { uiEvent?: Row } } | null)?.systemPayload?.uiEvent;
  if (request?.["event.name"] !== "qwen-code.api_error" || request.subagent_id) return undefined;
  return failureFrom(text(request, "error_message"), request.status_code);
}
