import { findCaller } from "../../identity/caller.ts";
import * as operations from "../../operations/mail/message.ts";
import { read as readMessage } from "../../operations/mail/read.ts";
import { commandReader } from "../../operations/mail/reader.ts";
import { perform } from "../../operations/operation.ts";
import { revokePermissions } from "../../platform/sandbox.ts";
import { escapeUntrusted, escapeUntrustedLine } from "../../util/escape.ts";
import { command } from "../command.ts";
import { grid } from "../grid.ts";
import { parseCount } from "../parse.ts";
import { clock, columns } from "../render.ts";
import { note, write } from "../streams.ts";
import { nameCell, stateCell, timeCell } from "../views.ts";

const read = command({
  summary: "Print one message; before a model, a long one comes in pages",
  operands: "ID",
  flags: {
    raw: { help: "Whole and byte for byte, also before a model or on a terminal" },
    offset: { value: "BYTES", help: "Start there, as the page before says" },
  },
  examples: ["c2c read 5f3a --raw > change.diff"],
  run({ call, flags, operands, reply }) {
    findCaller(call);
    revokePermissions("programs");
    const isForModel = !flags.raw && !flags.json && call.shellClient !== undefined;
    const result = perform(call, readMessage, {
      message_id: operands[0]!,
      offset: parseCount("--offset", flags.offset),
      ...commandReader(call, { asText: isForModel }),
      as_text: !flags.json,
    });
    reply(result, ({ content, next }) => {
      if (!flags.raw && (isForModel || Deno.stdout.isTerminal())) {
        return [escapeUntrusted(content), ...next ? [escapeUntrustedLine(`… (${next})`)] : []];
      }
      write(content);
      return [];
    });
    if (isForModel && result.next && flags.offset === undefined) {
      note("note: this is one page. For a file or a pipe, --raw prints the whole body");
    }
  },
});

const trace = command({
  summary: "Show how far a message has come, and why no further",
  operands: "ID",
  examples: ["c2c trace 5f3a"],
  run({ call, operands, reply }) {
    const result = perform(call, operations.trace, { message_id: operands[0]! });
    const standing = result.todo ? [escapeUntrustedLine(result.todo.summary)] : [];
    reply(result, ({ copies }) => [
      ...standing,
      ...columns([
        ["TO", "STATE", "STORED", "HANDED", "SEEN", "ANSWERED", "WHY"],
        ...copies.map((copy) => [
          copy.to,
          copy.state,
          ...[copy.stored_at, copy.handed_at, copy.seen_at, copy.answered_at].map((time) => time && clock(time)),
          copy.reason,
        ]),
      ]),
    ], ({ copies }) => [
      ...standing,
      ...grid(
        ["TO", "STATE", "STORED", "HANDED", "SEEN", "ANSWERED"],
        copies.map((copy) => [
          nameCell(copy.to),
          stateCell(copy.state),
          ...[copy.stored_at, copy.handed_at, copy.seen_at, copy.answered_at].map(timeCell),
        ]),
      ),
      ...copies.flatMap(({ to, reason }) => reason ? escapeUntrustedLine(`${to}: ${reason}`) : []),
    ]);
  },
});

export default { read, trace };
