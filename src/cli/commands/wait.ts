import { MAX_BLOCK_SECONDS } from "../../operations/coordination/blocking.ts";
import * as operations from "../../operations/coordination/waits.ts";
import { plainLine, shellTeaching } from "../../operations/mail/inbox.ts";
import { commandReader } from "../../operations/mail/reader.ts";
import { type Call, perform } from "../../operations/operation.ts";
import { parseDuration } from "../../util/duration.ts";
import { command } from "../command.ts";
import { grid } from "../grid.ts";
import { columns, orElse } from "../render.ts";
import { askedNote, nameCell } from "../views.ts";

const wait = command({
  summary: "Have one matching message wake you; a match that is already here is printed at once",
  flags: {
    from: { value: "ALIAS", help: "From this alias, or this kind of agent" },
    "reply-to": { value: "ID", help: "A reply to this message" },
    conversation: { value: "ID", help: "In the conversation of this message" },
    "receipt-of": { value: "ID", help: "Block until every recipient has taken this message; exit 1 if they have not" },
    block: { help: "Block until it comes; at the timeout, exit 1 and leave the wait armed" },
    timeout: {
      value: "DURATION",
      help: `How long to block (${MAX_BLOCK_SECONDS}s, which is also the most)`,
    },
    resume: { value: "WAIT", help: "Go on with an armed wait" },
  },
  loneOperand: "from",
  examples: ["c2c wait --from tester", "c2c wait --reply-to 5f3a --block"],
  async run({ call, flags, reply }) {
    const result = await perform(call, operations.waitForMessage, {
      mode: flags.block ? "block" : undefined,
      timeout_sec: flags.timeout === undefined ? undefined : parseDuration(flags.timeout),
      from: flags.from,
      reply_to: flags["reply-to"],
      conversation_id: flags.conversation,
      read_receipt_of: flags["receipt-of"],
      resume_id: flags.resume,
      ...commandReader(call, { asText: !flags.json }),
    });
    reply(result, () => render(call, result));
    const asked = "asked" in result ? result.asked : undefined;
    if (asked && !flags.json) call.note(askedNote(asked));
    return result.status === "timeout" || "timed_out" in result || asked ? 1 : 0;
  },
});

const list = command({
  summary: "Show your armed waits",
  run({ call, reply }) {
    reply(
      perform(call, operations.listWaits, {}),
      (rows) =>
        orElse(columns(rows.map((row) => [row.resume_id, row.from, row.reply_to, row.conversation_id])), "(no waits)"),
      (rows) =>
        grid(
          ["WAIT", "FROM", "REPLY TO", "CONVERSATION"],
          rows.map((row) => [nameCell(row.resume_id), row.from, row.reply_to, row.conversation_id]),
        ),
    );
  },
});

const cancel = command({
  summary: "End an armed wait; the mail is untouched",
  operands: "WAIT",
  async run({ call, operands, reply }) {
    const result = await perform(call, operations.waitForMessage, { mode: "cancel", resume_id: operands[0]! });
    reply(result, () => render(call, result));
  },
});

function render(call: Call, result: operations.WaitResult): string | string[] {
  switch (result.status) {
    case "matched":
      return plainLine(result.message, shellTeaching(call));
    case "armed":
      return `armed ${result.resume_id}: a match will wake you${result.asked ? "" : ", so end your turn"}`;
    case "cancelled":
      return `cancelled ${result.resume_id}`;
    case "consumed":
      return "the wait is over: its message was taken meanwhile, or it was cancelled";
    default:
      return columns(result.copies.map(({ to, state }) => [to, state]));
  }
}

export default { wait, "wait list": list, "wait cancel": cancel };
