import { dirname, join } from "node:path";
import { ClaudeRig, ClaudeSession } from "../../../test/rig/claude.ts";
import { CodexRig } from "../../../test/rig/codex.ts";
import type { ScriptedModel } from "../../../test/rig/model.ts";
import { toolPath } from "../../../test/rig/needs.ts";
import { OpenCodeRig, OpenCodeSession } from "../../../test/rig/opencode.ts";
import { PiRig } from "../../../test/rig/pi.ts";
import { type Pane, Tmux } from "../../../test/rig/tmux.ts";
import type { RunOptions, World } from "../../../test/support/world.ts";
import { Conversation } from "../conversation.ts";

/** The clients that all three tools serve, with their titles. */
export const CLIENTS = { claude: "Claude Code", codex: "Codex", opencode: "OpenCode" } as const;

/** The command of one of {@link CLIENTS}. */
export type Client = keyof typeof CLIENTS;

/** The clients whose requests are counted. Of the three tools, only c2c serves pi. */
export const COUNTED_CLIENTS = { ...CLIENTS, pi: "pi" } as const;

/** The command of one of {@link COUNTED_CLIENTS}. */
export type CountedClient = keyof typeof COUNTED_CLIENTS;

/** A real client at its terminal. */
export interface Terminal {
  pane: Pane & { submit(line: string): Promise<void> };
  model: ScriptedModel;
}

/** Calls a tool of an MCP server, which must succeed. */
export type McpCall = (name: string, args: object) => Promise<void>;

/** The one tmux session. Repowire lets only agents of one session talk, and puts a sender outside tmux in this one. */
export const SESSION = "default";

/** Opens each program in a window of {@link SESSION}. */
class OneSession extends Tmux {
  #exists = false;

  override run(args: string[]): Promise<string> {
    if (args[0] !== "new-session") return super.run(args);
    if (this.#exists) return super.run(["new-window", "-d", "-t", `${SESSION}:`, ...args.slice(args.indexOf("-c"))]);
    this.#exists = true;
    return super.run(args.toSpliced(1, 0, "-s", SESSION));
  }
}

/** One tool's throwaway home, repository and tmux server, with the clients on its PATH. */
export class Site {
  readonly tmux: Tmux;
  readonly #claude: ClaudeRig;
  readonly #codex: CodexRig;
  readonly #opencode: OpenCodeRig;

  constructor(readonly world: World, readonly project: string) {
    Deno.mkdirSync(join(world.dir, "bin"));
    world.env.PATH = `${join(world.dir, "bin")}:${dirname(toolPath("node"))}:${world.env.PATH}`;
    world.env.TMUX_TMPDIR = world.dir; // A bare `tmux` must not find the user's server.
    for (const client of Object.keys(CLIENTS) as Client[]) this.addToPath(client, toolPath(client));
    this.tmux = new OneSession(world);
    this.#claude = new ClaudeRig(world, this.tmux);
    this.#codex = new CodexRig(world, { project, tmux: this.tmux });
    this.#opencode = new OpenCodeRig(world, this.tmux);
  }

  /** Makes a program a command. */
  addToPath(name: string, path: string): void {
    Deno.symlinkSync(path, join(this.world.dir, "bin", name));
  }

  /** Runs a program, which must succeed, and gives what it prints. */
  async run(command: string[], options: RunOptions = {}): Promise<string> {
    const { code, stdout, stderr } = await this.world.run(command, { cwd: this.project, ...options });
    if (code !== 0) throw new Error(`${command.join(" ")} exited ${code}: ${stderr}${stdout}`);
    return stdout;
  }

  /** Starts an MCP server, as a client would. */
  async mcp(command: string[], options: RunOptions): Promise<{ pid: number; call: McpCall }> {
    const child = this.world.spawn(command, options);
    const server = new Conversation(child);
    const clientInfo = { name: "bench", version: "1" };
    await server.ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    await server.tell({ method: "notifications/initialized" });
    return {
      pid: child.pid,
      async call(name: string, args: object): Promise<void> {
        const result = await server.ask<{ isError?: boolean }>("tools/call", { name, arguments: args });
        if (result.isError) throw new Error(`${name} failed: ${JSON.stringify(result)}`);
      },
    };
  }

  /** Starts a client, by this command and waits until it takes a prompt. */
  async open(client: CountedClient, start: string[]): Promise<Terminal> {
    if (client === "pi") {
      const pane = await new PiRig(this.world, this.tmux).start({ cwd: this.project });
      return { pane, model: pane.model };
    }
    if (client === "codex") return { pane: await this.#codex.open(start), model: this.#codex.model };
    const { rig, Session, ready } = client === "claude"
      ? { rig: this.#claude, Session: ClaudeSession, ready: /^❯/m }
      : { rig: this.#opencode, Session: OpenCodeSession, ready: "ctrl+p commands" };
    const { model, command, cwd, env } = await rig.prepare({ cwd: this.project });
    const pane = await this.tmux.open([...start, ...command.slice(1)], { cwd, env });
    await pane.waitFor(ready);
    return { pane: new Session(pane, model), model };
  }
}
