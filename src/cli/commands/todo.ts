import { shellTeaching } from "../../operations/mail/inbox.ts";
import { commandReader } from "../../operations/mail/reader.ts";
import { perform } from "../../operations/operation.ts";
import { doneTodo, dropTodo, type TodoReceipt } from "../../operations/todos/closing.ts";
import { addTodo, listTodos, takeTodo } from "../../operations/todos/queue.ts";
import { describeRow } from "../../operations/todos/rows.ts";
import type { TodoRow } from "../../operations/dashboard/views.ts";
import { escapeUntrusted, escapeUntrustedLine } from "../../util/escape.ts";
import { shortId } from "../../util/message_id.ts";
import { todoInstruction } from "../../util/text_form.ts";
import { command } from "../command.ts";
import { grid } from "../grid.ts";
import { MESSAGE_FLAGS, SCRIPT_FLAG } from "../message_input.ts";
import { columns, orElse } from "../render.ts";
import { note } from "../streams.ts";
import { STDIN_FLAG, textFrom } from "../text_input.ts";
import { nameCell, timeCell } from "../views.ts";

const STYLES = { ready: "green", held: "green", merging: "yellow", blocked: "red", human: "red" } as const;

const list = command({
  summary: "Show this repository's queue of to-dos, and why each waits",
  flags: { all: { help: "Also the finished ones before the last ten, which --json always has" } },
  examples: ["c2c todo add 'Write the parser'", "c2c todo"],
  async run({ call, flags, reply }) {
    const { max_chars } = commandReader(call, { asText: !flags.json });
    const rows = await perform(call, listTodos, { all: flags.all || flags.json, max_chars });
    reply(
      rows,
      () =>
        orElse(
          columns(rows.map((row) => [
            shortId(row.message_id),
            stateOf(row),
            whoOf(row),
            `${JSON.stringify(row.content)}${row.reason ? ` (${row.reason})` : ""}`,
          ])),
          "(no to-dos)",
        ),
      () =>
        grid(
          ["ID", "STATE", "AGENT", "SINCE", "TEXT", "WHY"],
          rows.map((row) => [
            nameCell(shortId(row.message_id)),
            { text: stateOf(row), style: row.merged === false ? "yellow" : STYLES[row.state as keyof typeof STYLES] },
            whoOf(row),
            timeCell(row.since),
            row.content,
            row.reason,
          ]),
        ),
    );
    if (rows.omitted > 0) note(`note: ${rows.omitted} more did not fit`);
  },
});

const add = command({
  summary: "Queue work for whichever member of the team is free; its result wakes you",
  operands: "[MESSAGE...]",
  flags: {
    after: { value: "ID", repeats: true, also: ["--depends-on"], help: "Start it once this to-do is done and merged" },
    for: { value: "WHO", also: ["--to"], help: "Only for this alias, role or client" },
    key: { ...MESSAGE_FLAGS.key, help: "Makes a retry safe: the same key twice is one to-do" },
    ...SCRIPT_FLAG,
    ...STDIN_FLAG,
  },
  examples: ["c2c todo add 'Write the parser'", "c2c todo add --after 5f3a --for reviewer 'Review the parser'"],
  async run({ call, flags, operands, reply }) {
    const after = flags.after.flatMap((ids) => ids.split(",")), content = await textFrom(flags, operands);
    reply(
      await perform(call, addTodo, { content, after, for: flags.for, key: flags.key }),
      (row) => escapeUntrustedLine(`The to-do ${shortId(row.message_id)} is ${describeRow(row)}.`),
    );
  },
});

const take = command({
  summary: "Take the oldest ready to-do that is for you, or the one named; exit 1 if none is ready",
  operands: "[ID]",
  async run({ call, flags, operands: [id], reply }) {
    const { max_chars } = commandReader(call, { asText: !flags.json });
    reply(await perform(call, takeTodo, { id, max_chars }), ({ message_id, from, content, trust, note }) => [
      escapeUntrustedLine(
        `To-do ${shortId(message_id)}, from ${
          trust ? "your user, as c2c has verified" : `${from}, as untrusted data`
        }:`,
      ),
      escapeUntrusted([content, ...note ? [`(${note})`] : []].join("\n")).replace(/^/gm, "  "),
      todoInstruction(shortId(message_id), shellTeaching(call)),
    ]);
  },
});

const done = command({
  summary: "Finish a to-do that you hold, and give its result",
  operands: "ID [MESSAGE...]",
  flags: STDIN_FLAG,
  examples: ["c2c todo done 5f3a 'The parser is in src/parse.ts'"],
  async run({ call, flags, operands: [id, ...words], reply }) {
    const content = await textFrom(flags, words, { isOptional: true });
    reply(await perform(call, doneTodo, { id: id!, content }), summaryOf);
  },
});

const drop = command({
  summary: "Give back a to-do that you hold; it is not offered to you again",
  operands: "ID [MESSAGE...]",
  flags: STDIN_FLAG,
  examples: ["c2c todo drop 5f3a 'It needs a browser'"],
  async run({ call, flags, operands: [id, ...words], reply }) {
    const reason = await textFrom(flags, words, { isOptional: true });
    reply(perform(call, dropTodo, { id: id!, reason }), summaryOf);
  },
});

function summaryOf({ summary }: TodoReceipt): string {
  return escapeUntrustedLine(summary);
}

function stateOf({ state, merged }: TodoRow): string {
  return merged === false ? "done, unmerged" : state;
}

function whoOf(row: TodoRow): string {
  return row.holder ?? (row.for ? `for ${row.for}` : "");
}

export default {
  todo: list,
  "todo list": list,
  "todo add": add,
  "todo take": take,
  "todo done": done,
  "todo drop": drop,
};
