// Starts the parts that run real clients, in a process that can reach only loopback.
import { fileURLToPath } from "node:url";
import { loopbackOnly } from "../isolation.ts";
import { PROJECT, run } from "../run.ts";
import { findTool, installLine, type Tool } from "../tools.ts";
import { installPeers } from "./contest/packages.ts";
import type { Row } from "./report.ts";

const NEEDED: Tool[] = ["claude", "codex", "opencode", "pi", "node", "tmux", "git", "ps", "unshare", "ip"];

/** From a send until an idle client asks its model, for c2c alone. */
export function wake(c2c: string): Promise<Row[]> {
  const lack = whatIsLacking();
  return lack
    ? Promise.resolve([{ what: "send to model request", measured: `not run: ${lack}` }])
    : isolated(c2c, "main.ts");
}

/** The tokens that c2c and hcom add to a real client's requests. */
export async function tokens(c2c: string): Promise<Row[]> {
  const lack = whatIsLacking();
  if (lack) throw new Error(`Cannot compare with the peers: ${lack}`);
  await installPeers();
  return await isolated(c2c, "tokens.ts");
}

/** c2c beside hcom and Repowire. */
export async function peers(c2c: string): Promise<Row[]> {
  return [...await tokens(c2c), ...await isolated(c2c, "main.ts", ["--peers"])];
}

function whatIsLacking(): string | undefined {
  if (Deno.build.os !== "linux") return "it needs Linux";
  const tool = NEEDED.find((tool) => !findTool(tool));
  return tool && `"${tool}" is missing. Install it with: ${installLine(tool)}`;
}

async function isolated(c2c: string, file: string, args: string[] = []): Promise<Row[]> {
  const program = [Deno.execPath(), "run", "-A", fileURLToPath(import.meta.resolve(`./contest/${file}`)), ...args];
  await run(Deno.execPath(), ["install", "--quiet"]); // While there is a network.
  const [unshare, ...words] = [...loopbackOnly({ asRoot: Deno.uid() === 0 }), ...program];
  const { success, stdout } = await new Deno.Command(unshare!, {
    args: words,
    cwd: PROJECT,
    env: { C2C_BIN: c2c, PATH: `${Deno.env.get("PATH")}:/usr/sbin` },
    stderr: "inherit",
  }).output();
  if (!success) throw new Error("Cannot measure with real clients in a network namespace: the cause is above");
  return JSON.parse(new TextDecoder().decode(stdout));
}
