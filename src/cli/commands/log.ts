import type { Entry, Page } from "../../operations/dashboard/views.ts";
import { thread as threadOf } from "../../operations/mail/thread.ts";
import * as operations from "../../operations/mail/timeline.ts";
import { type Call, perform } from "../../operations/operation.ts";
import { localTime, localZone } from "../../platform/time_zone.ts";
import { UsageError } from "../../util/errors.ts";
import { escapeUntrusted, escapeUntrustedLine } from "../../util/escape.ts";
import { parseMoment } from "../../util/moment.ts";
import { quoted } from "../../util/names.ts";
import { BROKER_ROOT_FLAG, command, type FlagValues } from "../command.ts";
import { orElse, relativeTime } from "../render.ts";
import { note, print, printJson } from "../streams.ts";
import { isTerminal, paint } from "../style.ts";

const FILTER_FLAGS = {
  limit: { value: "N", also: ["-n"], help: `How many messages (20, at most ${operations.MAX_ENTRIES})` },
  with: { value: "ALIAS", help: "Only mail to or from this agent" },
  room: { value: "ROOM", help: "Only posts in this room" },
  asks: { help: "Only asks and their answers" },
  since: { value: "WHEN", help: "Only from this time on: 30m, 7d or an ISO time" },
  ...BROKER_ROOT_FLAG,
} as const;

const RECIPIENTS_NAMED = 3;
const EXCERPT_CHARACTERS = 300;

const log = command({
  summary: "Show the latest mail between all agents of this machine, marking nothing read",
  flags: {
    follow: { also: ["-f"], help: "Go on printing mail as it is sent; with --json, one a line" },
    ...FILTER_FLAGS,
  },
  examples: ["c2c log --follow", "c2c log --with reviewer --since 2h"],
  async run({ call, flags, reply }) {
    const filters = filtersFrom(call, flags);
    if (!flags.follow) {
      const { entries } = perform(call, operations.timeline, filters);
      return reply(entries, (entries) => orElse(entries.map((entry) => render(entry, relativeTime)), "(no mail)"));
    }
    for await (const entry of operations.followTimeline(call, filters)) {
      if (flags.json) printJson(entry);
      else print(render(entry, localTime));
    }
  },
});

const search = command({
  summary: "Find the mail that holds all of some words, marking nothing read",
  operands: "WORDS...",
  flags: FILTER_FLAGS,
  examples: ["c2c search flaky login", `c2c search '"rate limit"' --with reviewer`],
  async run({ call, flags, operands, reply, isForPerson }) {
    const input = { ...filtersFrom(call, flags), words: operands.join(" "), max_chars: EXCERPT_CHARACTERS };
    const { entries, has_more }: Page = await perform(call, operations.search, input);
    reply(entries, (entries) => orElse(entries.map((entry) => render(entry, relativeTime)), "(no mail matches)"));
    if (entries.length > 0 && isForPerson()) note("note: `c2c thread ID` shows what was said before and after one");
    if (has_more && !flags.json) note("note: older mail matches too; --limit shows more");
  },
});

const thread = command({
  summary: "Show the whole conversation of a message, oldest first, marking nothing read",
  operands: "ID",
  flags: BROKER_ROOT_FLAG,
  examples: ["c2c thread 5f3a"],
  run({ call, operands: [id], reply }) {
    const { entries, has_more } = perform(call, threadOf, { id: id! });
    reply(entries, (entries) => orElse(entries.map((entry) => render(entry, relativeTime)), "(no mail)"));
    if (has_more) note(`note: these are its last ${operations.MAX_ENTRIES} messages, and \`c2c export\` has them all`);
  },
});

function filtersFrom(call: Call, flags: FlagValues<typeof FILTER_FLAGS>): operations.FilterInput {
  const { limit = "20", room, since } = flags;
  if (!/^\d{1,9}$/.test(limit)) throw new UsageError(`Cannot use ${quoted(limit)} as a limit: give a whole number`);
  if (operations.confinedTo(call)) call.note("note: this is only your own session's mail; a person's shell sees all");
  return {
    limit: Number(limit),
    alias: flags.with,
    room,
    only: flags.asks ? "asks" : undefined,
    since: since === undefined ? undefined : parseMoment(since, localZone),
  };
}

/** A message's heading and its body, which is indented so that no line of it can pass for a heading. */
function render(entry: Entry, timeOnTerminal: (seconds: number) => string): string {
  const { ts, from, message_id, ask, intent, content, ephemeral, truncated } = entry;
  const id = escapeUntrustedLine(message_id.replace(/^([\da-f]{8})-.*/, "$1"));
  const isOver = intent === "conflict" && entry.to.every(({ state }) => state === "withdrawn");
  const mark = ask ? `ask: ${ask.outcome}` : isOver ? "conflict: withdrawn" : intent;
  const isPressing = ask?.outcome === "open" || mark === "conflict";
  const heading = [
    paint("dim", isTerminal() ? timeOnTerminal(ts) : localTime(ts)),
    `${paint("bold", escapeUntrustedLine(from.alias))} → ${paint("cyan", escapeUntrustedLine(recipientsOf(entry)))}`,
    ...(mark ? [paint(isPressing ? "yellow" : "dim", `[${mark}]`)] : []),
    paint("dim", id),
  ];
  const body = ephemeral
    ? [paint("dim", "(ephemeral)")]
    : escapeUntrusted(content).trimEnd().split(/\r?\n|[\u2028\u2029]/);
  if (truncated) body.push(paint("dim", `(all of it: c2c read ${id})`));
  return [heading.join("  "), ...body].join("\n    ");
}

function recipientsOf({ room, to }: Entry): string {
  if (room) return `#${room}`;
  return to.length > RECIPIENTS_NAMED ? `${to.length} agents` : to.map(({ alias }) => alias).join(", ") || "nobody";
}

export default { log, search, thread };
