// What to say of a command line that does not parse, so that the next try is right.
import { distance } from "fastest-levenshtein";
import { UsageError } from "../util/errors.ts";
import { quoted } from "../util/names.ts";
import type { Command, Flags } from "./command.ts";
import { COMMENT_HINT } from "./text_input.ts";

/** The command that was meant, after the words that people and models try for it. */
const MEANT_COMMANDS: Record<string, string> = {
  "msg message dm tell say write notify notify_peer mail chat resend": "send TO TEXT",
  "respond": "reply ID TEXT",
  "announce shout all": "send-all TEXT",
  "check check-inbox check-mail poll recv receive fetch get messages unread": "poll-inbox",
  "cancel unsend recall undo revoke withdraw delete rm": "retract ID",
  "edit amend": "send TO --replaces ID TEXT",
  "reject refuse deny": "decline ID TEXT",
  "accept done resolve close": "ack ID TEXT",
  "forward assign handoff": "delegate ID TO",
  "request question": "ask TO TEXT",
  "agents users roster online": "list",
  "me id": "whoami",
  "show cat view open": "read ID",
  "conversation replies": "thread ID",
  "sent outbox": "history --with ALIAS",
  "watch listen tail follow": "monitor",
  "sleep": "wait --from ALIAS",
  "post send_room send-room": "rooms send ROOM TEXT",
  "join subscribe join_room": "rooms join ROOM",
  "leave unsubscribe leave_room": "rooms leave ROOM",
  "channels": "rooms list",
  "set_task set-task": "task TEXT",
  "unregister": "deregister ALIAS",
  "unpause": "pause off",
  "prune": "rooms prune",
  "lock reserve acquire lease hold": "claim PATH",
  "unclaim unlock unreserve free": "release",
  "locks reservations leases": "claims",
};

const MEANT_ROOM_COMMANDS: Record<string, string> = {
  "post say msg message write broadcast": "rooms send ROOM TEXT",
  "ls": "rooms list",
  "who": "rooms members ROOM",
  "read log show messages": "rooms history ROOM",
  "new add": "rooms create ROOM",
};

const MEANT_TODO_COMMANDS: Record<string, string> = {
  "new create push queue": "todo add TEXT",
  "claim next start get pop pick": "todo take",
  "finish complete close resolve": "todo done ID TEXT",
  "release decline return abandon": "todo drop ID",
  "rm remove delete cancel": "retract ID",
  "ls status": "todo",
  "show view read": "read ID",
  "assign": "delegate ID TO",
};

const MEANT_TEAM_COMMANDS: Record<string, string> = {
  "start run launch": "team up",
  "stop kill rm": "team down",
  "status list ls show ps members attach": "team",
  "new create": "team init",
};

/** Advice on options, each for the commands that declare the option in `needs`. */
const MEANT_OPTIONS: readonly { typed: RegExp; needs?: string; advice: string }[] = [
  // A command that is pre-approved must open no path, so the shell has to.
  {
    typed: /^(-f|--(.+-)?(file|path)|--attach(ment)?|--input)$/,
    needs: "stdin",
    advice: "To send a file's text, give `--stdin < FILE`",
  },
  { typed: /^(-a|--all|--everyone|--broadcast)$/, needs: "key", advice: "`c2c send-all TEXT` writes to everyone" },
  { typed: /^--(room|channel)$/, needs: "key", advice: "`c2c rooms send ROOM TEXT` posts to a room" },
  { typed: /^--(room|channel)$/, needs: "alias", advice: "`c2c rooms history ROOM` shows a room's posts" },
  { typed: /^--(ask|question|(expect|needs?)-reply)$/, needs: "key", advice: "`c2c ask TO TEXT` asks for an answer" },
  { typed: /^--(wait|block|sync|timeout)$/, needs: "key", advice: "`c2c ask TO TEXT --wait` waits for the answer" },
  { typed: /^--(ttl|expiry|expires?-.+|deadline)$/, needs: "expires", advice: "Give `--expires DURATION`" },
  { typed: /^--(re|in-reply-to|thread|parent)$/, needs: "key", advice: "`c2c reply ID TEXT` answers a message" },
  { typed: /^--(priority|important|high|tag)$/, needs: "urgent", advice: "Tag it `--urgent` or `--blocking`" },
  { typed: /^--(silent|no-wake|fyi)$/, needs: "note", advice: "With `--note` it wakes nobody" },
  { typed: /^--(subject|title)$/, needs: "stdin", advice: "Make that the first line of the text" },
  { typed: /^--cc$/, needs: "session", advice: "`c2c send A,B TEXT` writes to several" },
  { typed: /^--(at|in|delay)$/, needs: "key", advice: "`c2c schedule create TO WHEN TEXT` sends later" },
  { typed: /^--to$/, needs: "key", advice: "`c2c send TO TEXT` writes to an agent" },
  { typed: /^--(from|to|peer)$/, needs: "with", advice: "Give `--with ALIAS`" },
  { typed: /^(-n|--last|--count|--tail)$/, needs: "limit", advice: "Give `--limit N`" },
  { typed: /^--(timeout|expiry|expires?-.+|until|minutes|seconds)$/, needs: "queue", advice: "Give `--for DURATION`" },
  { typed: /^--(reason|note|message|why)$/, needs: "queue", advice: "`c2c task TEXT` tells the others what you do" },
  { typed: /^--(exclusive|shared)$/, needs: "queue", advice: "Every claim is exclusive" },
  { typed: /^(-f|--force|--steal)$/, needs: "name", advice: "Only its holder or your user can release a claim" },
  { typed: /^--(paths?|files?|glob|dir)$/, needs: "name", advice: "Give paths with no option before them" },
  { typed: /^--(port|resource)$/, needs: "name", advice: "Give a name, such as `--name port-3000`" },
  { typed: /^--(unread|new)$/, advice: "`c2c poll-inbox` prints your unread mail" },
  { typed: /^(-v|--verbose|--long|--full|--details?|--format|--output)$/, advice: "`--json` prints every field" },
];

/** Advice on an operand that a command has no place for. */
const SURPLUS_ADVICE: Record<string, string> = {
  "poll-inbox": "`--from ALIAS` takes one sender's mail",
  "peek-inbox": "`--from ALIAS` shows one sender's mail",
  "wait-inbox": "Give `--from ALIAS` or `--timeout DURATION`",
  wait: "Give `--from ALIAS`, `--reply-to ID` or `--block --timeout DURATION`; `c2c wait cancel WAIT` ends one",
  history: "Give `--with ALIAS` or `--limit N`, or run `c2c rooms history ROOM`",
  status: "`c2c task TEXT` says what you are working on, and `c2c trace ID` how far a message has come",
  list: "`--match TEXT` picks aliases, and `c2c rooms list` shows the rooms",
  claims: "`c2c claims` lists them all, `c2c claim PATH` makes one and `c2c release` ends yours",
  log: "`--with ALIAS` shows one agent's mail",
};

/** Says that there is no such command, and which was perhaps meant. `rest` are the words after it. */
export function unknownCommand(typed: string, known: readonly string[], rest: readonly string[] = []): UsageError {
  const parent = known[0]?.slice(0, known[0].lastIndexOf(" ") + 1) ?? "", word = typed.slice(parent.length);
  const later = typed.startsWith("-") && rest.find((word) => known.includes(word));
  if (later) return new UsageError(`Options go after the command: \`c2c ${later} ${typed.slice(0, 80)} ...\``);
  const meant = Object.entries(
    {
      "": MEANT_COMMANDS,
      "rooms ": MEANT_ROOM_COMMANDS,
      "todo ": MEANT_TODO_COMMANDS,
      "team ": MEANT_TEAM_COMMANDS,
    }[parent] ?? {},
  )
    .find(([tried]) => tried.split(" ").includes(word))?.[1];
  const slip = slipFor(word, known.map((name) => name.slice(parent.length))), guess = meant ?? (slip && parent + slip);
  const hint = guess ? `Did you mean \`c2c ${guess}\`? ` : "";
  const listing = parent ? `${parent}--help` : "help --all";
  return new UsageError(`There is no command ${quoted(typed)}. ${hint}\`c2c ${listing}\` lists them`);
}

/** The parser's complaint of an option, with what to give instead. */
export function optionProblem(complaint: string, { operands }: Command, declared: Flags): string {
  const [, typed = ""] = /^unknown or unexpected option: (.+)/.exec(complaint) ?? [], problem = complaint.slice(0, 120);
  const meant = MEANT_OPTIONS.find((option) => option.typed.test(typed) && (!option.needs || declared[option.needs]));
  if (meant) return `${problem}. ${meant.advice}`;
  const slip = typed.startsWith("--") && slipFor(typed.slice(2), Object.keys(declared));
  if (slip) return `${problem} (did you mean --${slip}?)`;
  return problem + (operands?.includes("MESSAGE") ? "; text that starts with a dash goes after --" : "");
}

/** Says that an operand is missing. */
export function missingOperand(name: string, placeholder: string): string {
  const advice = placeholder === "ROOM" || placeholder === "TO"
    ? `. ${COMMENT_HINT}`
    : name === "read"
    ? ". `c2c poll-inbox` prints your unread mail"
    : "";
  return `${placeholder} is missing${advice}`;
}

/** Says that there is an operand too many. */
export function surplusOperand(name: string, operand: string): string {
  return [`There is no place for the argument ${quoted(operand)}`, SURPLUS_ADVICE[name] ?? []].flat().join(". ");
}

/**
 * The name that `typed` is a slip of the finger for, or the start of. A word that is only similar is another word, and
 * may mean the opposite: `unsend` is not `send`, nor `--now` `--note`.
 */
function slipFor(typed: string, names: readonly string[]): string | undefined {
  const word = typed.slice(0, 128).toLowerCase(), letters = (text: string): string => [...text].sort().join("");
  if (word.length < 3) return undefined;
  return names.find((name) => letters(name) === letters(word) && distance(name, word) <= 2) ??
    names.find((name) => name[0] === word[0] && distance(name, word) <= (word.length < 8 ? 1 : 2)) ??
    names.find((name) => name.startsWith(word) || name.endsWith(`-${word}`));
}
