import { Backoff } from "../../util/backoff.ts";
import * as v from "../../util/schema.ts";
import { sleep } from "../../util/wait.ts";
import { type RelayClient, RelayError } from "../client.ts";
import { framesOf } from "../frames.ts";
import { retryDelayMs } from "../retry.ts";
import { parseFrame } from "../wire.ts";

const PUSH = v.object({
  op: v.literal("dm"),
  from: v.string(),
  body: v.string(),
  ts: v.number(),
  message_id: v.optional(v.string()),
});

/** A notification that an alias has mail. The mail stays in the inbox. */
export type Push = v.InferOutput<typeof PUSH>;

/** What happens to a subscription. */
export type SubscriptionEvent = { type: "connected" } | { type: "push"; push: Push } | {
  type: "failed";
  error: RelayError;
};

/** The fields by which upstream names an alias's inbox. */
export function inboxFields(alias: string): { node_id: string; session_id: string } {
  return { node_id: `cli-${alias}`, session_id: `cli-${alias}` };
}

/** Follows an alias on the relay until an abort, connecting again after each failure. */
export async function* subscribe(
  client: RelayClient,
  { alias, signal }: { alias: string; signal: AbortSignal },
): AsyncGenerator<SubscriptionEvent> {
  const backoff = new Backoff({ firstMs: 1000, longestMs: 30_000 });
  while (!signal.aborted) {
    let openedAt: number | undefined;
    try {
      const ts = String(Math.floor(Date.now() / 1000));
      const socket = await client.socket("/ws/subscribe", {
        "X-C2C-Alias": alias,
        "X-C2C-Timestamp": ts,
        "X-C2C-Signature": await client.signer?.sign(alias + ts) ?? "",
      });
      for await (const frame of framesOf(socket, { client, signal })) {
        if (openedAt === undefined) yield { type: "connected" };
        openedAt ??= performance.now();
        const push = parseFrame(PUSH, frame);
        if (push) yield { type: "push", push };
      }
    } catch (failure) {
      if (!(failure instanceof RelayError)) throw failure;
      if (openedAt !== undefined && performance.now() - openedAt > 10_000) backoff.reset();
      // A refused socket shows neither its reason nor a `Retry-After`; a request shows both.
      const error = openedAt !== undefined
        ? failure
        : await client.request("POST /peek_inbox", { body: inboxFields(alias), signal })
          .then(() => failure, (error: RelayError) => error);
      if (signal.aborted) return;
      yield { type: "failed", error };
      await sleep(retryDelayMs(backoff, error), signal);
    }
  }
}
