import { dirname, join } from "node:path";
import type { World } from "../support/world.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Session } from "./session.ts";
import { type PaneOptions, Tmux } from "./tmux.ts";

export interface PiOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
}

/** Real pi sessions that share the world's HOME, each with a scripted model of its own. */
export class PiRig {
  readonly tmux: Tmux;
  readonly #world: World;
  readonly #providers: Record<string, object> = {};

  constructor(world: World, tmux = new Tmux(world)) {
    this.#world = world;
    this.tmux = tmux;
  }

  /** Starts the TUI and waits for its footer. */
  async start(options: PiOptions = {}): Promise<PiSession> {
    const { model, command, cwd, env } = this.prepare(options);
    const pane = await this.tmux.open(command, { cwd, env });
    await pane.waitFor(/\bm1\b/);
    return new PiSession(pane, model);
  }

  /** Runs `pi -p PROMPT` to its end. */
  async print(prompt: string, options: PiOptions = {}) {
    const { model, command, cwd, env } = this.prepare(options);
    return { ...await this.#world.run([...command, "-p", prompt], { cwd, env }), model };
  }

  /** A model, and the command and variables that start it against that. */
  prepare({ script, args = [], cwd = this.#world.home, env }: PiOptions) {
    const model = new ScriptedModel(this.#world, openai(), script);
    const provider = `mock${Object.keys(this.#providers).length}`;
    const models = [{ id: "m1" }];
    this.#providers[provider] = { baseUrl: `${model.url}/v1`, api: "openai-completions", apiKey: "dummy", models };
    const folder = env?.PI_CODING_AGENT_DIR ?? join(this.#world.home, ".pi", "agent");
    Deno.mkdirSync(folder, { recursive: true });
    Deno.writeTextFileSync(join(folder, "models.json"), JSON.stringify({ providers: this.#providers }));
    return {
      model,
      cwd,
      command: [toolPath("node"), toolPath("pi"), "--provider", provider, "--model", "m1", ...args],
      env: {
        PATH: `${dirname(toolPath("node"))}:${this.#world.env.PATH}`,
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.#world.dir,
        PI_OFFLINE: "1",
        PI_SKIP_VERSION_CHECK: "1",
        PI_TELEMETRY: "0",
        ...env,
      },
    };
  }
}

/** One pi TUI and the model behind it. */
export class PiSession extends Session {
  /** Stops the running turn. */
  async interrupt() {
    await this.press("Escape");
  }
}
