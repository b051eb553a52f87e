import { dirname, join } from "node:path";
import type { World } from "../support/world.ts";
import { type Script, ScriptedModel, type ToolCall } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Session } from "./session.ts";
import { type PaneOptions, Tmux } from "./tmux.ts";

export interface ClineOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
  /** What to start in place of Cline itself, such as a wrapper. */
  command?: string[];
}

const CHAT = openai();

function inClinesWords(call: ToolCall): ToolCall {
  return "shell" in call ? { tool: "run_commands", input: { commands: [call.shell] } } : call;
}

function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/**
 * Real Cline processes that share the world's HOME, each with a scripted model of its own. The first runs its session
 * itself and starts a hub daemon, which runs the sessions of later ones.
 */
export class ClineRig {
  readonly tmux: Tmux;
  readonly #world: World;
  // Another test's hub may have the usual port.
  readonly #hubPort = freePort();

  constructor(world: World, tmux = new Tmux(world)) {
    this.#world = world;
    this.tmux = tmux;
  }

  /** Starts the TUI and waits for its input box. */
  async start(options: ClineOptions = {}): Promise<ClineSession> {
    const { model, command, cwd, env } = this.prepare(options);
    const pane = await this.tmux.open(command, { cwd, env });
    await pane.waitFor("(Tab)");
    return new ClineSession(pane, model);
  }

  /** A model, and the command and variables that start Cline against it. */
  prepare({ script, args = [], command = [toolPath("cline")], cwd = this.#world.home, env }: ClineOptions) {
    const model = new ScriptedModel(this.#world, {
      ...CHAT,
      render: (answer, body) => CHAT.render(typeof answer === "string" ? answer : answer.map(inClinesWords), body),
    }, script);
    const provider = "openai-compatible", path = join(this.#world.home, ".cline/data/settings/providers.json");
    const settings = { provider, apiKey: "dummy", model: "m1", baseUrl: `${model.url}/v1` };
    const providers = { [provider]: { settings, updatedAt: new Date().toISOString(), tokenSource: "manual" } };
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.writeTextFileSync(path, JSON.stringify({ version: 1, lastUsedProvider: provider, providers }));
    return {
      model,
      cwd,
      command: [...command, ...args],
      env: {
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.#world.dir,
        CLINE_HUB_PORT: String(this.#hubPort),
        CLINE_NO_AUTO_UPDATE: "1",
        CLINE_TELEMETRY_DISABLED: "1",
        CLINE_DISABLE_CLINE_PASS_NOTICE: "1",
        // The usual 4 s are too few on a busy machine.
        CLINE_PLUGIN_IMPORT_TIMEOUT_MS: "60000",
        ...env,
      },
    };
  }
}

/** One Cline TUI and the model behind it. */
export class ClineSession extends Session {
  /** Stops the running turn. */
  async interrupt() {
    await this.press("Escape");
  }
}
