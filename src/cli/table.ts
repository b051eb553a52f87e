import { CLIENTS } from "../clients/mod.ts";
import type { Command } from "./command.ts";

/** Loads the commands of one file, by their names. */
export type Loader = () => Promise<{ default: Record<string, Command> }>;

/** The first word of every command. Only the file of the one that runs is loaded. */
export const COMMAND_FILES: readonly { words: readonly string[]; load: Loader }[] = [
  { words: ["send", "send-all", "reply", "retract"], load: () => import("./commands/send.ts") },
  {
    words: ["poll-inbox", "peek-inbox", "wait-inbox", "ack-inbox", "history"],
    load: () => import("./commands/inbox.ts"),
  },
  { words: ["read", "trace"], load: () => import("./commands/message.ts") },
  { words: ["ask", "ack", "decline", "delegate", "asks"], load: () => import("./commands/asks.ts") },
  { words: ["wait"], load: () => import("./commands/wait.ts") },
  { words: ["claim", "release", "claims"], load: () => import("./commands/claims.ts") },
  { words: ["todo"], load: () => import("./commands/todo.ts") },
  { words: ["schedule"], load: () => import("./commands/schedule.ts") },
  { words: ["spawn", "jobs"], load: () => import("./commands/jobs.ts") },
  { words: ["team"], load: () => import("./commands/team.ts") },
  { words: ["conflicts"], load: () => import("./commands/conflicts.ts") },
  { words: ["monitor"], load: () => import("./commands/monitor.ts") },
  { words: ["whoami", "register", "deregister", "rename"], load: () => import("./commands/identity.ts") },
  { words: ["list", "task", "find", "sessions"], load: () => import("./commands/peers.ts") },
  { words: ["rooms"], load: () => import("./commands/rooms.ts") },
  { words: ["dnd", "pause", "config"], load: () => import("./commands/guards.ts") },
  { words: ["init", "install", "uninstall"], load: () => import("./commands/install.ts") },
  {
    words: ["start", "new", "resume"],
    load: async () => ({ default: await (await import("./commands/start.ts")).startCommands() }),
  },
  { words: ["stop", "restart", "restart-self", "instances", "dev"], load: () => import("./commands/instances.ts") },
  { words: ["doctor"], load: async () => ({ default: await (await import("./commands/doctor.ts")).doctorCommands() }) },
  { words: ["ping"], load: () => import("./commands/ping.ts") },
  { words: ["health", "status", "verify", "sweep", "host-id", "version"], load: () => import("./commands/upkeep.ts") },
  { words: ["relay"], load: () => import("./commands/relay/mod.ts") },
  {
    words: ["mission"],
    load: async () => ({ default: await (await import("./commands/mission.ts")).missionCommands() }),
  },
  { words: ["log", "search", "thread"], load: () => import("./commands/log.ts") },
  { words: ["dashboard"], load: () => import("./commands/dashboard.ts") },
  { words: ["phone"], load: () => import("./commands/phone.ts") },
  { words: ["statusline"], load: () => import("./commands/statusline.ts") },
  { words: ["export", "purge"], load: () => import("./commands/archive.ts") },
  { words: ["backup", "restore"], load: () => import("./commands/backup.ts") },
  { words: ["completion"], load: () => import("./commands/completion.ts") },
  { words: ["demo"], load: () => import("./commands/demo.ts") },
  { words: ["mcp"], load: () => import("./commands/mcp.ts") },
  { words: ["attach"], load: () => import("./commands/attach.ts") },
  { words: ["oc-plugin"], load: () => import("./compat/opencode_plugin.ts") },
  { words: ["deliver", "deliver-watch"], load: () => import("./commands/deliver.ts") },
  {
    words: ["approval-list", "approval-reply", "approval-request"],
    load: () => import("./commands/approvals.ts"),
  },
  { words: ["watch-conflicts", "check-todos"], load: () => import("./commands/watch_conflicts.ts") },
  { words: ["hook"], load: () => import("./commands/hook.ts") },
];

/** Other names of commands. */
export const SYNONYMS: ReadonlyMap<string, readonly string[]> = new Map([
  ["peers", ["list"]],
  ["ls", ["list"]],
  ["who", ["list"]],
  ["answer", ["reply"]],
  ["broadcast", ["send-all"]],
  ["serve", ["mcp"]],
  ["inbox", ["peek-inbox"]],
  ["room", ["rooms"]],
  ["todos", ["todo"]],
  ["my-rooms", ["rooms", "my-rooms"]],
  ["prune-rooms", ["rooms", "prune"]],
  ["--version", ["version"]],
  ["-V", ["version"]],
  ...CLIENTS.filter(({ launcher }) => launcher).map(({ name }): [string, string[]] => [name, ["start", name]]),
]);
