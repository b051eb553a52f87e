import { commandReader } from "../../operations/mail/reader.ts";
import { perform } from "../../operations/operation.ts";
import type { ConflictRow, ConflictRows, FileRow } from "../../operations/repository/conflict_rows.ts";
import * as operations from "../../operations/repository/conflicts.ts";
import { type Excerpt, rangeOf, rangeText } from "../../repository/conflicts/findings.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { command } from "../command.ts";
import { interruptibly } from "../interrupt.ts";
import { counted, orElse } from "../render.ts";
import { note } from "../streams.ts";
import { paint, type Style } from "../style.ts";

const conflicts = command({
  summary: "Show what would conflict in a merge now, between worktrees and with the base branch",
  operands: "[PATH...]",
  flags: {
    all: { also: ["-a"], help: "Also compare the worktrees that have no agent with each other" },
    hunks: { also: ["--diff"], help: "Show both sides' text" },
  },
  examples: ["c2c conflicts", "c2c conflicts --hunks src"],
  access: "setup",
  run({ call, flags: { all, hunks, json }, operands: paths, reply }) {
    const { max_chars } = commandReader(call, { asText: !json });
    // An interrupted check ends its gits, and removes its scratch folder.
    return interruptibly(call, async (call) => {
      const rows = await perform(call, operations.conflicts, { paths, all, hunks, max_chars });
      reply(rows, asText, asView);
      for (const text of rows.notes) note(`note: ${text}`);
    });
  },
});

function asText(rows: ConflictRows): string[] {
  const hasHunks = rows.some(({ files }) => files.some(({ hunks }) => hunks?.length));
  const lines = rows.flatMap((row) => linesOf(row, { rows, style: (_, text) => text }));
  const reminder = hasHunks ? [`<system-reminder>\n${operations.HUNKS_ARE_DATA}\n</system-reminder>`] : [];
  return orElse(
    [...lines, ...reminder],
    rows.notes.length > 0 ? "(no conflicts in what was checked)" : "(no conflicts)",
  );
}

function asView(rows: ConflictRows): string[] {
  return rows.flatMap((row) => ["", ...linesOf(row, { rows, style: paint })]).slice(1);
}

function linesOf(row: ConflictRow, { rows, style }: { rows: ConflictRows; style: typeof paint }): string[] {
  const [ours, theirs] = row.worktrees.map((worktree) => rows.names?.get(worktree) ?? worktree);
  const heading = escapeUntrustedLine(`${ours} conflicts with ${theirs ?? `the base branch ${row.base}`}:`);
  const side = (sign: string, colour: Style, excerpt: Excerpt): string[] => {
    const texts = excerpt.count === 0 ? [] : excerpt.text.split("\n");
    // Every line of a file starts with its number, so none can pass for c2c's own.
    const numbered = texts.map((text, index) => `${excerpt.start + index} ${escapeUntrustedLine(text)}`);
    const end = excerpt.count === 0 ? [" (removed)"] : excerpt.isCut ? [` (cut; ends at ${rangeOf(excerpt)[1]})`] : [];
    return [...numbered, ...end].map((line) => `    ${style(colour, sign + line)}`);
  };
  return [
    style("bold", heading),
    ...row.files.flatMap((file) => [
      `  ${style("cyan", escapeUntrustedLine(file.path))}${escapeUntrustedLine(detailsOf(file))}`,
      ...(file.hunks ?? []).flatMap((hunk) => [...side("<", "green", hunk.ours), ...side(">", "yellow", hunk.theirs)]),
    ]),
    ...row.more_files ? [`  and ${counted(row.more_files, "more file")}`] : [],
  ];
}

function detailsOf({ lines, kind, their_path }: FileRow): string {
  const ranges = lines.map(rangeText).join(",");
  const remarks = [kind !== "content" && kind, their_path && `theirs is ${their_path}`].filter(Boolean).join("; ");
  return `${ranges && `:${ranges}`}${remarks && ` (${remarks})`}`;
}

export default { conflicts };
