import type { IncomingAsk } from "../operations/coordination/blocking.ts";
import { escapeUntrusted, escapeUntrustedLine } from "../util/escape.ts";
import { shortId } from "../util/message_id.ts";
import type { Cell } from "./grid.ts";
import { relativeTime } from "./render.ts";
import { paint, type Style } from "./style.ts";

/** What a person is shown of a message. */
export interface Mail {
  ts: number;
  from_alias: string;
  to_alias?: string;
  content: string;
  message_id?: string;
  ask_id?: string;
  repeat?: true;
}

const STATE_STYLES: Record<string, Style> = {
  alive: "green",
  idle: "green",
  running: "green",
  done: "green",
  seen: "green",
  answered: "green",
  busy: "cyan",
  handed: "cyan",
  stored: "yellow",
  unknown: "yellow",
  waiting_for_approval: "red",
  failing: "red",
  failed: "red",
  timed_out: "red",
  dead: "dim",
  stopped: "dim",
  cancelled: "dim",
  expired: "dim",
  retracted: "dim",
  withdrawn: "dim",
  replaced: "dim",
};

/** Messages for a terminal. Only a heading starts in the first column, so no body can pose as another message. */
export function mailView(messages: readonly Mail[], when: (seconds: number) => string = relativeTime): string[] {
  return messages.flatMap(({ ts, from_alias, to_alias, content, message_id, ask_id, repeat }, index) => {
    const room = to_alias?.split("#")[1];
    const facts = [room && `in ${room}`, when(ts), message_id && shortId(message_id), repeat && "a repeat"];
    return [
      ...index > 0 ? [""] : [],
      `${paint("bold", escapeUntrustedLine(from_alias))}  ${
        paint("dim", escapeUntrustedLine(facts.filter(Boolean).join(" · ")))
      }`,
      `  ${escapeUntrusted(content).trimEnd().replaceAll("\n", "\n  ")}`,
      ...ask_id ? [paint("yellow", `  To answer: c2c reply ${escapeUntrustedLine(shortId(ask_id))} 'TEXT'`)] : [],
    ];
  });
}

/** The state of a peer, a job or a message, in its colour. */
export function stateCell(state: string): Cell {
  return {
    text: state === "waiting_for_approval" ? "needs approval" : state.replaceAll("_", " "),
    style: STATE_STYLES[state],
  };
}

/** A time, as how long ago or how far ahead it is. */
export function timeCell(seconds: number | null | undefined): Cell {
  return { text: seconds ? relativeTime(seconds) : "", style: "dim" };
}

/** What a row is about. */
export function nameCell(name: string): Cell {
  return { text: name, style: "bold" };
}

/** Tells a caller why it has stopped blocking. */
export function askedNote({ from_alias, ask_id, content }: IncomingAsk): string {
  return escapeUntrustedLine(
    `note: stopped waiting, since ${from_alias} asks you ${
      JSON.stringify(content)
    }. Answer that first: it is the ask ${ask_id}`,
  );
}
