// Writes docs/reference/commands.md from the table of commands and the table of operations.
import { join } from "node:path";
import type { Command } from "../src/cli/command.ts";
import { allCommands } from "../src/cli/help.ts";
import { COMMAND_FILES } from "../src/cli/table.ts";
import { CLIENTS } from "../src/clients/mod.ts";
import { Toolbox } from "../src/operations/tools.ts";
import { PROJECT } from "./run.ts";

/** The file that {@link reference} is kept in. */
export const REFERENCE_FILE: string = join(PROJECT, "docs/reference/commands.md");

/** The text of the reference. */
export async function reference(): Promise<string> {
  const commands = Object.entries(await allCommands({ files: COMMAND_FILES })).filter(([, { isGroup }]) => !isGroup);
  return [
    "# Commands and tools",
    "`deno task reference` writes this page from the program's own tables.",
    "## Commands",
    "Every command also takes `--json`, `--cross-repo` and `--help`, which explains its options.",
    commands.map(([name, command]) => commandLine(name, command)).join("\n"),
    "## Tools",
    "These are the tools of [MCP](../protocols/mcp.md) and [`attach`](../protocols/attach.md#tools), which also serve " +
    "their descriptions and schemas. Each returns what the matching command prints with `--json`. An input with `?` is " +
    "optional. `install` pre-approves every tool that is not marked _asks first_.",
    new Toolbox(CLIENTS).tools.map(toolLine).join("\n"),
  ].join("\n\n") + "\n";
}

function commandLine(name: string, { operands, summary, flags = {} }: Command): string {
  const options = Object.keys(flags).map((long) => `\`--${long}\``);
  return [`- **\`${[name, operands ?? []].flat().join(" ")}\`**: ${summary}.`, ...options].join(" ");
}

function toolLine(
  { name, inputSchema: { properties = {}, required = [] }, isPreApproved }: Toolbox["tools"][number],
): string {
  const inputs = Object.keys(properties).map((key) => required.includes(key) ? key : `${key}?`);
  return `- \`${name}(${inputs.join(", ")})\`${isPreApproved ? "" : " _asks first_"}`;
}

if (import.meta.main) await Deno.writeTextFile(REFERENCE_FILE, await reference());
