import { IDENTITY_VARIABLES } from "../delivery/arrival.ts";
import { shellCommand } from "../util/shell.ts";
import { commandOf, isProgramNamed, SHELL_WORD } from "./commands.ts";
import type { InstallOptions, Recogniser, SetEdit } from "./plan.ts";
import { serverEdit } from "./server_entry.ts";

// Helpers for clients that tell their session id only to hooks. Other c2c commands find the session by the client's
// pid.

/**
 * The shell command of a hook. It sets the client's pid to the hook's parent, overriding any value inherited from an
 * outer agent.
 */
export function hookCommand(client: string, { c2c, alias, brokerRoot }: InstallOptions): string {
  const settings = [
    "C2C_MCP_CLIENT_PID=$PPID",
    ...(alias ? [`C2C_MCP_AUTO_REGISTER_ALIAS=${shellCommand([alias])}`] : []),
    ...(brokerRoot ? [`C2C_MCP_BROKER_ROOT=${shellCommand([brokerRoot])}`] : []),
  ];
  return `export ${settings.join(" ")}; exec ${shellCommand([...c2c, "hook", client])}`;
}

/**
 * The command that runs a hook's script. It does nothing if `uninstall` has removed the script while a running session
 * still has the hook.
 */
export function scriptCommand(script: string, ...words: string[]): string {
  // Without the test, the shell would fail on a missing script, with an exit code that blocks the user's prompt.
  return `test ! -e ${shellCommand([script])} || exec ${shellCommand(["/bin/sh", script, ...words])}`;
}

/** Recognises a hook whose command is a {@link scriptCommand} for a script that `name` matches. */
export function runsScript(name: RegExp): Recogniser {
  const command = new RegExp(`^test ! -e (${SHELL_WORD}) \\|\\| exec /bin/sh \\1( \\w+)?$`);
  return (handler) => isProgramNamed(command.exec(commandOf(handler))?.[1] ?? "", name);
}

/**
 * The config entry for c2c's MCP server. The server may start before the session exists, so the entry blanks the
 * variables that would make it inherit or register a session.
 */
export function serverOfHookedSession({ c2c: [command, ...args], brokerRoot }: InstallOptions): SetEdit {
  const blanks = [...IDENTITY_VARIABLES, "C2C_MCP_AUTO_JOIN_ROOMS"].map((name) => [name, ""]);
  const env = { ...Object.fromEntries(blanks), ...(brokerRoot && { C2C_MCP_BROKER_ROOT: brokerRoot }) };
  return serverEdit(["mcpServers", "c2c"], { command: command!, args: [...args, "mcp"], env });
}
