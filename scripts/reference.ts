// Writes docs/reference.md from the table of operations and the table of commands.
import { join } from "node:path";
import { allCommands } from "../src/cli/help.ts";
import { COMMAND_FILES } from "../src/cli/table.ts";
import { CLIENTS } from "../src/clients/mod.ts";
import { Toolbox } from "../src/operations/tools.ts";
import { PROJECT } from "./run.ts";

/** The file that {@link reference} is kept in. */
export const REFERENCE_FILE: string = join(PROJECT, "docs/reference.md");

interface Field {
  type?: string;
  enum?: string[];
  default?: unknown;
  description?: string;
}

/** The text of the reference. */
export async function reference(): Promise<string> {
  const commands = Object.entries(await allCommands({ files: COMMAND_FILES })).filter(([, { isGroup }]) => !isGroup);
  return [
    "# Reference",
    "`deno task reference` writes this page from the tables that the program itself uses.",
    "## Operations",
    "Each is a tool of [MCP](mcp.md) and of [`attach`](attach.md#tools). Its result is what the matching command prints with " +
    "`--json`. `install` pre-approves all but those marked _asks first_. Inputs in bold are required.",
    ...new Toolbox(CLIENTS).tools.flatMap((
      { name, description, inputSchema: { properties, required = [] }, isPreApproved },
    ) => [
      `### ${name}`,
      `${description}${isPreApproved ? "" : " _Asks first._"}`,
      Object.entries(properties as Record<string, Field>)
        .map(([key, field]) => fieldLine(required.includes(key) ? `**\`${key}\`**` : `\`${key}\``, field)).join("\n"),
    ]),
    "## Commands",
    "Each also takes `--json`, `--cross-repo` and `--help`, which explains its options.",
    commands.map(([name, { operands, summary, flags = {} }]) => {
      const options = Object.entries(flags).map(([long, { value }]) => `\`--${long}${value ? ` ${value}` : ""}\``);
      return `- **\`${[name, operands ?? []].flat().join(" ")}\`**: ${summary}. ${options.join(" ")}`.trim();
    }).join("\n"),
  ].filter(Boolean).join("\n\n") + "\n";
}

function fieldLine(name: string, { type, enum: choices, default: fallback, description }: Field): string {
  const kind = choices?.join(", ") ?? type ?? "any";
  const isTold = typeof fallback === "number" || typeof fallback === "string";
  return `- ${name} (${kind}${isTold ? `; by default ${fallback}` : ""})${description ? `: ${description}` : ""}`;
}

if (import.meta.main) await Deno.writeTextFile(REFERENCE_FILE, await reference());
