import { execFile } from "node:child_process";
import process from "node:process";
import { commandOf, type Link, type Settings } from "../attach/link.ts";
import type { Pi } from "./api.ts";

interface Command {
  description: string;
  /** The words after `c2c`, from what the person typed after the command. */
  words(text: string): string[];
}

const COMMANDS: Record<string, Command> = {
  whoami: { description: "Show this session's c2c alias", words: () => ["whoami"] },
  peers: { description: "List the other agents", words: () => ["list"] },
  status: { description: "Show who is running, and their mail", words: () => ["status"] },
  inbox: { description: "Show unread mail, and leave it unread", words: () => ["peek-inbox"] },
  send: {
    description: "Write to an agent: ALIAS TEXT",
    words: (text) => ["send", "--", ...(/^(\S+)\s+([^]+)/.exec(text)?.slice(1) ?? split(text))],
  },
  rename: { description: "Change this session's alias: NAME", words: (text) => ["rename", ...split(text)] },
  rooms: { description: "Rooms: list, join ROOM, leave ROOM", words: (text) => ["rooms", ...split(text || "list")] },
  dnd: { description: "Hold mail back: on, off or status", words: (text) => ["dnd", ...split(text || "status")] },
};

/** Adds the `/c2c-*` commands. Each shows what the command line says, and costs no turn. */
export function registerCommands(pi: Pi, { link, settings }: { link: Link; settings: Settings }): void {
  for (const [name, { description, words }] of Object.entries(COMMANDS)) {
    pi.registerCommand(`c2c-${name}`, {
      description,
      handler: (text, { cwd, ui }) => {
        const { shell_env, session_id } = link.identity ?? {};
        const env = { ...process.env, ...shell_env, C2C_MCP_SESSION_ID: session_id, C2C_MCP_CLIENT_TYPE: "pi" };
        const [program, ...args] = commandOf({ settings, env });
        return new Promise((resolve) =>
          execFile(program, [...args, ...words(text.trim())], { cwd, env }, (error, stdout, stderr) => {
            ui.notify(`${stdout}${stderr}`.trim() || error?.message || "Done", error ? "error" : "info");
            resolve();
          }).stdin?.end()
        );
      },
    });
  }
}

function split(text: string): string[] {
  return text.split(/\s+/).filter(Boolean);
}
