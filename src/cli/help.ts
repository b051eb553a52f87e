import { shellInstruction } from "../util/text_form.ts";
import { type Command, COMMON_FLAGS, type Flags } from "./command.ts";
import { withGroups } from "./groups.ts";
import type { CommandTable } from "./run.ts";
import { paint, terminalWidth } from "./style.ts";

/** What `c2c --help` shows: the commands that a person needs, each in a few words. */
const ESSENTIALS: Record<string, Record<string, string>> = {
  "Get started": {
    demo: "See what c2c does, with no client or account",
    install: "Set up your agents' clients",
    doctor: "Find out why mail does not arrive",
  },
  "Watch": {
    list: "Show the agents, and whether mail would wake them",
    dashboard: "Open the live page",
    log: "Show the latest mail between all agents",
    search: "Find mail by its words",
    thread: "Show a message's whole conversation",
  },
  "Talk": {
    send: "Write to an agent, which wakes it",
    ask: "Ask an agent something, and keep that open until it answers",
    reply: "Answer a message",
    "poll-inbox": "Read your own mail",
    asks: "Show what you have been asked, and what you wait for",
    pause: "Stop mail from waking anyone, or let it again",
  },
  "Run agents": {
    team: "Start, show and stop the team in c2c.toml, and merge its work",
    todo: "Queue work for the team",
    spawn: "Give one task to a headless agent",
    jobs: "Follow those tasks, and merge their work",
    start: "Run one client under a name",
    conflicts: "Show where the agents' work collides",
  },
};

/** The sections of `c2c help --all`. A command that none of them names goes under "More". */
const SECTIONS: Record<string, readonly string[]> = {
  "Get started": ["demo", "install", "doctor", "completion", "uninstall"],
  "See what goes on": ["list", "dashboard", "log", "search", "thread", "status", "statusline", "trace", "ping"],
  "Write and read": [
    "send",
    "reply",
    "retract",
    "send-all",
    "poll-inbox",
    "peek-inbox",
    "read",
    "history",
    "rooms",
    "monitor",
  ],
  "Work together": ["ask", "asks", "ack", "decline", "delegate", "todo", "wait", "schedule", "spawn", "jobs", "task"],
  "Share a repository": ["conflicts", "claim", "release", "claims"],
  "Hold mail back": ["dnd", "pause", "config"],
  "Names": ["whoami", "init", "register", "rename", "deregister", "find", "sessions"],
  "Run agents": ["team", "start", "new", "resume", "stop", "restart", "instances", "approval-list", "approval-reply"],
  "Across machines": ["relay", "phone", "mission", "host-id"],
  "Upkeep": ["health", "backup", "restore", "export", "purge", "sweep", "version"],
};

const EXAMPLES = [
  "c2c install",
  "c2c send claude-wren 'main is rebased'",
  "c2c ask codex-otter 'Review the branch fix-login'",
];

// Below this, wrapping helps nobody.
const NARROWEST_TEXT = 30;

type Entry = [term: string, meaning: string];

/** Every command of a table, by its whole name. */
export async function allCommands({ files }: CommandTable): Promise<Record<string, Command>> {
  return withGroups(
    Object.assign({}, ...(await Promise.all(files.map(({ load }) => load()))).map((file) => file.default)),
  );
}

/** What `c2c --help` prints. */
export function shortHelp(): string {
  const names = Object.values(ESSENTIALS).flatMap(Object.keys);
  return programHelp(
    Object.entries(ESSENTIALS).flatMap(([title, meanings]) =>
      section(title, glossary(Object.entries(meanings), names))
    ),
    "`c2c help --all` lists every command.",
  );
}

/** What `c2c help --all` prints. */
export async function fullHelp(table: CommandTable): Promise<string> {
  const commands = await allCommands(table);
  const names = Object.keys(commands).filter((name) => !name.includes(" "));
  const placed = Object.values(SECTIONS).flat();
  const sections = { ...SECTIONS, More: names.filter((name) => !placed.includes(name)) };
  const entriesOf = (listed: readonly string[]): Entry[] =>
    listed.filter((name) => names.includes(name)).map((name) => [name, commands[name]!.summary]);
  return programHelp(
    Object.entries(sections).flatMap(([title, listed]) => section(title, glossary(entriesOf(listed), names))),
  );
}

function programHelp(commands: string[], ...more: string[]): string {
  return [
    "c2c: a message bus between coding agents",
    "",
    `${paint("bold", "Usage:")} c2c COMMAND [OPTIONS]`,
    ...commands,
    ...section("Examples", EXAMPLES.map(example)),
    "",
    "In a repository, `c2c` alone shows who is there and what waits for you.",
    "`c2c COMMAND --help` explains a command. Each takes --json.",
    ...more,
  ].join("\n");
}

/** What `c2c NAME --help` prints. `siblings` are the commands of its file, among which are its subcommands. */
export function helpFor(name: string, siblings: Record<string, Command>): string {
  const { summary, operands = "", flags, examples = [], isGroup } = siblings[name]!;
  const subcommands = Object.entries(siblings)
    .filter(([other, { isGroup }]) => other.startsWith(`${name} `) && !isGroup)
    .map(([other, command]): Entry => [`${other} ${command.operands ?? ""}`.trim(), command.summary]);
  const options = Object.entries<Flags[string]>({ ...flags, ...COMMON_FLAGS })
    .map((
      [long, flag],
    ): Entry => [`${[`--${long}`, ...flag.also ?? []].join(", ")} ${flag.value ?? ""}`.trim(), flag.help]);
  return [
    ...wrapped(summary, terminalWidth()),
    "",
    `${paint("bold", "Usage:")} c2c ${name} ${isGroup ? "COMMAND " : ""}[OPTIONS] ${operands}`.trimEnd(),
    ...section("Commands", glossary(subcommands)),
    ...section("Options", glossary(options)),
    ...section("Examples", examples.map(example)),
    ...operands.includes("MESSAGE") ? ["", ...wrapped(quotingAdvice(name, operands), terminalWidth())] : [],
  ].join("\n");
}

function quotingAdvice(name: string, operands: string): string {
  const command = ["c2c", ...name.split(" "), ...operands.match(/\w+/g)!.slice(0, -1)];
  return `A shell runs backticks and $(...) inside double quotes, so ${shellInstruction("heredoc", command)}.`;
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", paint("bold", `${title}:`), ...lines] : [];
}

function example(line: string): string {
  return `  ${line}`;
}

/** Terms beside their meanings, which wrap on a terminal. They line up with the longest of `terms`. */
function glossary(entries: Entry[], terms: readonly string[] = entries.map(([term]) => term)): string[] {
  const indent = Math.max(0, ...terms.map(({ length }) => length)) + 4;
  return entries.flatMap(([term, meaning]) =>
    wrapped(meaning, terminalWidth() - indent).map((line, index) =>
      index > 0 ? " ".repeat(indent) + line : `  ${paint("cyan", term)}${" ".repeat(indent - 2 - term.length)}${line}`
    )
  );
}

function wrapped(text: string, width: number): string[] {
  if (width < NARROWEST_TEXT || text.length <= width) return [text];
  return text.match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, "g"))!;
}
