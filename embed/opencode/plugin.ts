import { existsSync } from "node:fs";
import process from "node:process";
import { isMainThread } from "node:worker_threads";
import { Link, type Settings, type Tool } from "../attach/link.ts";
import type { Config, Event, PluginInput, ToolResult } from "./api.ts";
import { MailCarrier, type Mode, type Prompt } from "./delivery.ts";
import { HOST } from "./host.ts";

/** What `c2c install opencode` settled on. */
export interface PluginSettings extends Settings {
  isGlobal: boolean;
  /** The rooms to join at launch, separated by commas. */
  rooms?: string;
  /** The commands of c2c that need no approval, for a host that asks before it runs commands. */
  allowedCommands?: string[];
}

/** What the copies of this plugin in one process know of one folder. */
interface Folder {
  isServed: boolean;
  /** OpenCode loads its plugins anew when its config changes, and the peer must stay the same. */
  sessionId?: string;
}

const FOLDERS = Symbol.for("c2c.opencode.folders");
const TAKES_MAIL = /^(c2c_)?(poll|ack)_inbox$/;

/** The module that OpenCode loads. */
export function plugin(settings: PluginSettings): { id: string; server(input: PluginInput): Promise<object> } {
  return { id: "c2c", server: (input) => hooks(input, settings) };
}

async function hooks(input: PluginInput, settings: PluginSettings): Promise<object> {
  const folders = (globalThis as { [FOLDERS]?: Record<string, Folder> })[FOLDERS] ??= {};
  const folder = folders[input.directory] ??= { isServed: false };
  if (folder.isServed || (settings.isGlobal && hasProjectPlugin(input))) return {};
  folder.isServed = true;

  const link: Link = new Link({
    client: HOST.name,
    settings,
    cwd: input.directory,
    env: process.env,
    listener: {
      wake: () => delivery.wake(),
      renamed: ({ session_id }) => folder.sessionId = session_id,
      warn: (text) => delivery.toast(text, "warning"),
    },
  });
  const delivery = new MailCarrier(input.client, { link, mode: mode() });
  delivery.start({ formerId: folder.sessionId, rooms: process.env.C2C_MCP_AUTO_JOIN_ROOMS ?? settings.rooms });
  const tools = new Map((await link.tools()).map((tool) => [`c2c_${tool.name}`, tool]));

  const definitionOf = ({ name, description, input_schema }: Tool): object => ({
    description,
    args: input_schema.properties,
    execute: (args: unknown, { abort }: { abort?: AbortSignal }) => link.runTool(name, args, abort),
  });

  return {
    tool: Object.fromEntries([...tools].map(([id, tool]) => [id, definitionOf(tool)])),
    config: (config: Config) => allowCommands(config, settings.allowedCommands),
    // OpenCode takes every argument for a required one.
    "tool.definition"({ toolID }: { toolID: string }, output: { jsonSchema?: object }): void {
      if (tools.has(toolID)) output.jsonSchema = tools.get(toolID)!.input_schema;
    },
    event: ({ event }: { event: Event }) => delivery.observe(event),
    "chat.message": (_: unknown, prompt: Prompt) => delivery.prompt(prompt),
    // The check is in this hook, so that it also covers the MCP server's tools, which have the same names.
    async "tool.execute.before"(
      { tool, sessionID }: { tool: string; sessionID: string },
      { args }: { args?: { name?: unknown } },
    ): Promise<void> {
      const name = tool === "c2c_more" ? `${args?.name}` : tool;
      if (tool.startsWith("c2c_") && TAKES_MAIL.test(name) && await delivery.isSubagent(sessionID)) {
        throw new Error("A subagent has no inbox: that mail is for the session that started you");
      }
    },
    "tool.execute.after": ({ sessionID }: { sessionID: string }, result?: ToolResult) =>
      delivery.afterTool(sessionID, result),
    "experimental.chat.system.transform"(_: unknown, { system }: { system: string[] }): void {
      // The introduction is appended to the last system message, since some models take only one.
      if (link.identity) system.push([...system.splice(-1), link.identity.introduction].join("\n\n"));
    },
    "shell.env"(_: unknown, { env }: { env: Record<string, string> }): void {
      const { identity } = link;
      if (identity) {
        Object.assign(env, identity.shell_env, { [`C2C_${HOST.variablePrefix}_SESSION_ID`]: identity.session_id });
      }
    },
    async dispose(): Promise<void> {
      await delivery.close();
      await link.close();
      folder.isServed = false;
    },
  };
}

/** Adds rules for c2c's commands ahead of the user's own. The last match wins, so theirs outrank these. */
function allowCommands(config: Config, commands: string[] | undefined): void {
  const { permission = {} } = config;
  if (!commands || typeof permission === "string" || "*" in permission || typeof permission.bash === "string") return;
  // A pattern also matches the command's redirections, which could write anywhere.
  const rules = commands.flatMap((command) => [[`c2c ${command} *`, "allow"], [`c2c ${command} *>*`, "ask"]]);
  const own = permission.bash ?? {};
  const bash = { ...Object.fromEntries(rules.filter(([pattern]) => !(pattern! in own))), ...own };
  config.permission = Object.assign({ bash }, permission, { bash });
}

/** Whether the project has its own c2c plugin, even upstream's. That takes precedence over the global plugin. */
function hasProjectPlugin({ directory, worktree }: PluginInput): boolean {
  return !process.env[`${HOST.variablePrefix}_DISABLE_PROJECT_CONFIG`] &&
    [directory, worktree].some((folder) => existsSync(`${folder}/.${HOST.name}/plugins/c2c.ts`));
}

function mode(): Mode {
  if (!isMainThread) return "tui";
  if (process.argv.includes("--mini") || process.argv.includes("acp")) return "single";
  return process.argv.includes("run") ? "run" : "server";
}
