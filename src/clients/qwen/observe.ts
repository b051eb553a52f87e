import type { TurnEvent } from "../../delivery/turn/events.ts";
import { failureFrom } from "../../delivery/turn/failure.ts";
import { tailOf } from "../../platform/log_tail.ts";
import { parseOrNull, type Row, text } from "../../platform/rows.ts";
import type { Peer } from "../../store/peers.ts";

const TAIL_BYTES = 64 * 1024;

/**
 * Reads a failed request from the transcript, whose path is the peer's `clientState`. Qwen Code retries a rate limit
 * for over half an hour before it fires a hook.
 */
export function observe({ turn, clientState }: Peer): TurnEvent[] {
  if (turn.state !== "working" || !clientState) return [];
  const line = tailOf(clientState, TAIL_BYTES).split("\n")
    .findLast((line) => /"event\.name":"qwen-code\.api_(error|response)"/.test(line) && line.includes(`"${turn.id}"`));
  const request = (parseOrNull(line ?? "") as { systemPayload?: { uiEvent?: Row } } | null)?.systemPayload?.uiEvent;
  if (request?.["event.name"] !== "qwen-code.api_error" || request.subagent_id) return [];
  const failure = failureFrom(text(request, "error_message"), request.status_code);
  return failure.kind === turn.failure?.kind ? [] : [{ type: "fail", ...failure, willRetry: true }];
}
