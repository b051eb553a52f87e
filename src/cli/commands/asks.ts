import * as operations from "../../operations/coordination/asks.ts";
import { plainLine, shellTeaching } from "../../operations/mail/inbox.ts";
import { commandReader } from "../../operations/mail/reader.ts";
import { perform } from "../../operations/operation.ts";
import { localTime } from "../../platform/time_zone.ts";
import { parseDuration } from "../../util/duration.ts";
import { BadCombination } from "../../util/errors.ts";
import { shortId } from "../../util/message_id.ts";
import { command, type Invocation } from "../command.ts";
import { grid } from "../grid.ts";
import { MESSAGE_FLAGS, messageFrom, refuseSecondRecipient } from "../message_input.ts";
import { noteUnlessWoken, replyLines } from "../receipts.ts";
import { columns, orElse } from "../render.ts";
import { note } from "../streams.ts";
import { STDIN_FLAG, textFrom } from "../text_input.ts";
import { askedNote, nameCell, timeCell } from "../views.ts";

const { note: _note, deferrable: _deferrable, "reply-to": _replyTo, ...ASK_MESSAGE_FLAGS } = MESSAGE_FLAGS;

const ask = command({
  summary: "Ask an agent, several (A,B) or human; it stays open until answered, and the answer wakes you",
  operands: "TO [MESSAGE...]",
  flags: {
    ...ASK_MESSAGE_FLAGS,
    wait: { help: "Block until it is answered; exit 1 if it is not" },
    timeout: { value: "DURATION", help: "How long to block (110s, which is also the most)" },
    expires: { value: "DURATION", help: "For how long it stays open (24h)" },
  },
  examples: ["c2c ask reviewer 'Please review the branch fix-login'"],
  async run({ call, flags, operands: [peer_name, ...words], reply }) {
    refuseSecondRecipient("ask", [peer_name!, ...words]);
    const letter = await messageFrom({
      ...flags,
      note: false,
      deferrable: false,
      "reply-to": undefined,
      expires: undefined,
    }, words);
    const seconds = (text?: string): number | undefined =>
      text === undefined ? undefined : Math.ceil(parseDuration(text));
    const result = await perform(call, operations.ask, {
      ...letter,
      peer_name: peer_name!,
      query: letter.content,
      wait: flags.wait,
      timeout_sec: seconds(flags.timeout),
      expires_sec: seconds(flags.expires),
      ...flags.wait && commandReader(call, { asText: !flags.json }),
    });
    reply(
      result,
      ({ asks }) =>
        asks.map(({ to, message_id, answer }) =>
          answer ? plainLine(answer, shellTeaching(call)) : `asked ${to}: ${message_id}`
        ),
    );
    for (const { wake, answer, to } of flags.json ? [] : result.asks) {
      if (!answer) noteUnlessWoken(wake);
      if (!answer && flags.wait) {
        note(`note: ${to} has not answered yet; the ask stays open, and its answer will wake you`);
      }
    }
    const asked = result.asks.find((ask) => ask.asked)?.asked;
    if (asked && !flags.json) note(askedNote(asked));
    return result.asks.some(({ outcome }) => outcome === "open" || outcome === "expired") ? 1 : 0;
  },
});

const ack = command({
  summary: "Answer an ask that you hold, which closes it; the person may close any",
  operands: "ID [MESSAGE...]",
  examples: ["c2c ack 5f3a 'Looks good, merge it'"],
  flags: STDIN_FLAG,
  async run({ call, flags, operands: [id, ...words], reply }) {
    const receipt = await perform(call, operations.ack, {
      correlation_id: id!,
      message: await remarkFrom({ call, flags }, words),
    });
    reply(receipt, () => replyLines(call, receipt));
  },
});

const decline = command({
  summary: "Close an ask that you hold as not done, and say why",
  operands: "ID [MESSAGE...]",
  examples: ["c2c decline 5f3a 'I do not know that code'"],
  flags: STDIN_FLAG,
  async run({ call, flags, operands: [id, ...words], reply }) {
    const receipt = perform(call, operations.decline, {
      correlation_id: id!,
      reason: await remarkFrom({ call, flags }, words, { isOptional: false }),
    });
    reply(receipt, () => "summary" in receipt ? replyLines(call, receipt) : `declined, and told ${receipt.to}`);
  },
});

const delegate = command({
  summary: "Give an open ask that you hold, or that you made, to another agent",
  operands: "ID TO [MESSAGE...]",
  examples: ["c2c delegate 5f3a tester 'You wrote these tests'"],
  flags: STDIN_FLAG,
  async run({ call, flags, operands: [id, to, ...words], reply }) {
    const input = { correlation_id: id!, peer_name: to!, note: await remarkFrom({ call, flags }, words) };
    const result = perform(call, operations.delegate, input);
    reply(result, ({ holder }) => `delegated to ${holder}`);
    if (!flags.json) noteUnlessWoken(result.wake);
  },
});

const asks = command({
  summary: "Show the open asks that you hold, and those that you are waiting on",
  flags: { all: { also: ["-a"], help: "Everyone's; an agent sees those of its own repository" } },
  examples: ["c2c asks --all"],
  async run({ call, flags: { all }, reply }) {
    reply(await perform(call, operations.listAsks, { all }), (rows) =>
      orElse(
        columns(rows.map(({ message_id, role, from, holder, holder_state, ts, content }) => [
          message_id,
          role === "holder"
            ? `from ${from}`
            : `${role === "other" ? `from ${from} ` : ""}with ${holder}${holder_state === "dead" ? " (offline)" : ""}`,
          localTime(ts),
          content,
        ])),
        "(no open asks)",
      ), (rows) =>
      grid(
        ["ID", "FROM", "WITH", "ASKED", "TEXT"],
        rows.map((row) => [
          nameCell(shortId(row.message_id)),
          row.from,
          row.holder_state === "dead" ? { text: `${row.holder} (offline)`, style: "red" } : row.holder,
          timeCell(row.ts),
          row.content,
        ]),
      ));
  },
});

/** The text that goes with an ask. In a shell's loop over asks, standard input is the rest of the list, and no answer. */
async function remarkFrom(
  { call, flags }: Pick<Invocation<typeof STDIN_FLAG>, "call" | "flags">,
  words: readonly string[],
  { isOptional = true }: { isOptional?: boolean } = {},
): Promise<string> {
  const text = await textFrom(flags, words, { isOptional });
  const [id] = words.length === 0 && !flags.stdin ? /^[\da-f-]{8,36}(?!\S)/.exec(text) ?? [] : [];
  if (id && operations.isAsk(call, id)) {
    throw new BadCombination(
      "Standard input looks like a list of asks: add </dev/null, or give - to send it as the text",
    );
  }
  return text;
}

export default { ask, ack, decline, delegate, asks };
