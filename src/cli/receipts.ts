import type { Forecast } from "../delivery/status/forecast.ts";
import type { ReplyReceipt } from "../operations/mail/reply.ts";
import { type Receipt, shortIdOf } from "../operations/mail/send.ts";
import type { Call } from "../operations/operation.ts";
import type { PostReceipt } from "../operations/rooms/posting.ts";
import type { TodoReceipt } from "../operations/todos/closing.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { note } from "./streams.ts";

/** The line that tells a sender the id to give `trace`, `retract` or `--replaces`. */
export function idLine(call: Call, { message_id }: { message_id: string }): string {
  return `id ${shortIdOf(call, message_id)}`;
}
/** Tells a sender if its message will not wake the recipient, and why. The reason may quote a provider. */
export function noteUnlessWoken({ expected, reason }: Forecast): void {
  if (expected === false) note(escapeUntrustedLine(`note: stored, but no wake: ${reason}`));
}

/** {@link noteUnlessWoken} for each recipient of a message. */
export function noteUnwoken(receipt: ReplyReceipt | TodoReceipt): void {
  if ("room" in receipt || "summary" in receipt) return;
  if (!receipt.recipients) return noteUnlessWoken(receipt.wake);
  for (const { to, wake } of receipt.recipients) {
    noteUnlessWoken(wake.reason.startsWith(to) ? wake : { ...wake, reason: `${to}: ${wake.reason}` });
  }
}

/** A receipt as text. Its line for each recipient is upstream's. */
function receiptLines(call: Call, receipt: Receipt): string[] {
  return [
    ...(receipt.recipients ?? [receipt]).map(({ delivery: { state }, to }) =>
      escapeUntrustedLine(`${state === "delivered" ? "ok" : state} -> ${to} (from ${receipt.from_alias})`)
    ),
    idLine(call, receipt),
  ];
}

/** The receipt of a room post as text. */
export function postReceiptLines(call: Call, receipt: PostReceipt & { room: string }): string[] {
  return [
    ...[
      `${receipt.queued_for ? "Queued for" : "Posted to"} ${receipt.room}, for: ${
        receipt.delivered_to.join(", ") || "nobody"
      }`,
      ...receipt.warning ? [receipt.warning] : [],
      ...receipt.skipped.map((alias) => `Skipped ${alias}: it has no inbox, or a full one`),
    ].map(escapeUntrustedLine),
    idLine(call, receipt),
  ];
}

/** The receipt of a message or a reply as text. */
export function replyLines(call: Call, receipt: ReplyReceipt | TodoReceipt): string[] {
  if ("summary" in receipt) return [escapeUntrustedLine(receipt.summary)];
  if ("room" in receipt) return postReceiptLines(call, receipt);
  return receipt.outcome ? [escapeUntrustedLine(`answered ${receipt.to}`)] : receiptLines(call, receipt);
}
