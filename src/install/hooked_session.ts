import { IDENTITY_VARIABLES } from "../delivery/arrival.ts";
import { shellCommand } from "../util/shell.ts";
import { commandOf, isProgramNamed, SHELL_WORD } from "./commands.ts";
import type { InstallOptions, Recogniser, SetEdit } from "./plan.ts";
import { serverEdit } from "./server_entry.ts";

// For clients that name their session only to hooks, so that everything else knows it by the client's process.

/** The shell command of a hook. It names the process that runs it, whatever an outer agent left in the environment. */
export function hookCommand(client: string, { c2c, alias, brokerRoot }: InstallOptions): string {
  const settings = [
    "C2C_MCP_CLIENT_PID=$PPID",
    ...(alias ? [`C2C_MCP_AUTO_REGISTER_ALIAS=${shellCommand([alias])}`] : []),
    ...(brokerRoot ? [`C2C_MCP_BROKER_ROOT=${shellCommand([brokerRoot])}`] : []),
  ];
  return `export ${settings.join(" ")}; exec ${shellCommand([...c2c, "hook", client])}`;
}

/** The command that runs a hook's script, unless `uninstall` took that away under a session that still has the hook. */
export function scriptCommand(script: string, ...words: string[]): string {
  // The shell's complaint would come with an exit code that blocks the prompt.
  return `test ! -e ${shellCommand([script])} || exec ${shellCommand(["/bin/sh", script, ...words])}`;
}

/** Recognises a hook whose command is a {@link scriptCommand} for a script that `name` matches. */
export function runsScript(name: RegExp): Recogniser {
  const command = new RegExp(`^test ! -e (${SHELL_WORD}) \\|\\| exec /bin/sh \\1( \\w+)?$`);
  return (handler) => isProgramNamed(command.exec(commandOf(handler))?.[1] ?? "", name);
}

/** Lists c2c's MCP server. It may start before there is a session, so it must neither inherit one nor make one. */
export function serverOfHookedSession({ c2c: [command, ...args], brokerRoot }: InstallOptions): SetEdit {
  const blanks = [...IDENTITY_VARIABLES, "C2C_MCP_AUTO_JOIN_ROOMS"].map((name) => [name, ""]);
  const env = { ...Object.fromEntries(blanks), ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }) };
  return serverEdit(["mcpServers", "c2c"], { command: command!, args: [...args, "mcp"], env });
}
