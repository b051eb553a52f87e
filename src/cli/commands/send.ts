import { sendAll as broadcast } from "../../operations/mail/broadcast.ts";
import { requireExistingBroker } from "../../operations/mail/recipient.ts";
import { reply as replyOperation, retractMessage } from "../../operations/mail/reply.ts";
import * as operations from "../../operations/mail/send.ts";
import { perform } from "../../operations/operation.ts";
import { BadCombination } from "../../util/errors.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { bareName } from "../../util/names.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";
import { MESSAGE_FLAGS, messageFrom, refuseSecondRecipient, SCRIPT_FLAG } from "../message_input.ts";
import { idLine, noteUnwoken, replyLines } from "../receipts.ts";
import { COMMENT_HINT } from "../text_input.ts";

const EXIT_ONLY_QUEUED = 3;
const MOST_SKIPPED_NAMED = 5;

const send = command({
  summary: "Write to another agent, and wake it",
  operands: "[TO] [MESSAGE...]",
  flags: {
    ...MESSAGE_FLAGS,
    ...SCRIPT_FLAG,
    session: { value: "ID", help: "Address a session by its id, in place of TO" },
    ephemeral: { help: "Keep no trace of the body once it has been read" },
    "fail-if-queued": { help: `Exit ${EXIT_ONLY_QUEUED} if the recipient is offline or on another machine` },
    ...BROKER_ROOT_FLAG,
  },
  examples: ["c2c send reviewer 'The branch is ready'", "git diff | c2c send reviewer --stdin"],
  async run({ call, flags, operands, reply }) {
    if (flags.session === undefined) refuseSecondRecipient("send", operands);
    const to_alias = flags.session === undefined ? operands.shift() : undefined;
    if ((to_alias ?? flags.session) === undefined) {
      throw new BadCombination(`The recipient is missing: c2c send TO MESSAGE. ${COMMENT_HINT}`);
    }
    if (flags["broker-root"]) requireExistingBroker(call, (to_alias ?? flags.session)!);
    const letter = await messageFrom(flags, operands);
    const receipt = perform(call, operations.send, {
      ...letter,
      to_alias,
      to_session_id: flags.session,
      ephemeral: flags.ephemeral,
    });
    reply(receipt, () => replyLines(call, receipt));
    if (!flags.json) noteUnwoken(receipt);
    const isQueued = "delivery" in receipt && receipt.delivery.state !== "delivered";
    return flags["fail-if-queued"] && isQueued ? EXIT_ONLY_QUEUED : 0;
  },
});

const sendAll = command({
  summary: "Write to every running agent in this repository",
  operands: "[MESSAGE...]",
  flags: {
    ...MESSAGE_FLAGS,
    ...SCRIPT_FLAG,
    exclude: { value: "A,B", also: ["-x"], repeats: true, help: "Aliases to leave out" },
    local: { help: "Only to agents on this machine" },
  },
  async run({ call, flags, operands, reply }) {
    const exclude_aliases = flags.exclude.flatMap((list) => list.split(",")).map((alias) => bareName(alias.trim()));
    const result = perform(call, broadcast, {
      ...await messageFrom(flags, operands),
      exclude_aliases,
      local: flags.local,
    });
    reply(result, ({ sent_to, skipped }) => [
      `Sent to: ${sent_to.join(", ") || "nobody"}`,
      ...skipped.slice(0, MOST_SKIPPED_NAMED).map(({ alias, reason }) => `Skipped ${alias}: ${reason}`),
      ...skipped.length > MOST_SKIPPED_NAMED ? [`Skipped ${skipped.length - MOST_SKIPPED_NAMED} more`] : [],
      idLine(call, result),
    ]);
  },
});

const { "reply-to": _, ...REPLY_FLAGS } = MESSAGE_FLAGS;

const replyCommand = command({
  summary: "Answer any message: close an ask, post in its room, or write to its sender",
  operands: "ID [MESSAGE...]",
  flags: { ...REPLY_FLAGS, ephemeral: { help: "Keep no trace of the body once it has been read" } },
  examples: ["c2c reply 53018842 'Looks good, merge it'"],
  async run({ call, flags, operands: [id, ...words], reply }) {
    const letter = await messageFrom({ ...flags, "reply-to": undefined }, words);
    const receipt = await perform(call, replyOperation, { ...letter, id: id!, ephemeral: flags.ephemeral });
    reply(receipt, () => replyLines(call, receipt));
    if (!flags.json) noteUnwoken(receipt);
  },
});

const OUTCOMES = { unseen: "will never see it", told: "has had it, and is told", sent: "is told if it has had it" };

const retract = command({
  summary: "Take back a message or an ask; it is never shown if unread, and whoever has read it is told",
  operands: "ID",
  examples: ["c2c retract 53018842"],
  run({ call, operands: [id], reply }) {
    reply(perform(call, retractMessage, { id: id! }), ({ copies }) => [
      "retracted",
      ...copies.map(({ to, outcome }) => escapeUntrustedLine(`${to} ${OUTCOMES[outcome]}`)),
    ]);
  },
});

export default { send, "send-all": sendAll, reply: replyCommand, retract };
