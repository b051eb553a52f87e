import type { World } from "../support/world.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Session } from "./session.ts";
import { type PaneOptions, Tmux } from "./tmux.ts";

// OpenCode's 5 s, and time for it to read the key.
const ESCAPE_TIMER_MS = 6000;

export interface OpenCodeOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
  /** What to start in place of OpenCode itself, such as a wrapper. */
  command?: string[];
}

/** Real OpenCode processes that share the world's HOME, each with a scripted model of its own. */
export class OpenCodeRig {
  readonly tmux: Tmux;
  readonly #world: World;
  /** The program, which also names the variables. */
  protected readonly flavor: "opencode" | "kilo" = "opencode";

  constructor(world: World, tmux = new Tmux(world)) {
    this.#world = world;
    this.tmux = tmux;
  }

  /** Starts the TUI and waits for its input box. */
  async start(options: OpenCodeOptions = {}): Promise<OpenCodeSession> {
    const { model, command, cwd, env } = this.prepare(options);
    const pane = await this.tmux.open(command, { cwd, env });
    await pane.waitFor("ctrl+p commands");
    return new OpenCodeSession(pane, model);
  }

  /** Runs `opencode run PROMPT` to its end. */
  async run(prompt: string, options: OpenCodeOptions = {}) {
    const { model, command, cwd, env } = this.prepare(options);
    return { ...await this.#world.run([...command, "run", prompt], { cwd, env }), model };
  }

  /** A model, and the command and variables that start OpenCode against it. */
  prepare({ script, args = [], command = [toolPath(this.flavor)], cwd = this.#world.home, env }: OpenCodeOptions) {
    const model = new ScriptedModel(this.#world, openai({ sessionHeader: "x-opencode-session-id" }), script);
    const mock = {
      npm: "@ai-sdk/openai-compatible",
      name: "Mock",
      options: { baseURL: `${model.url}/v1`, apiKey: "dummy" },
      models: { m1: { name: "m1" }, m2: { name: "m2" }, small: { name: "small" } },
    };
    const config = { model: "mock/m1", small_model: "mock/small", enabled_providers: ["mock"], provider: { mock } };
    const prefix = this.flavor.toUpperCase();
    return {
      model,
      cwd,
      command: [...command, ...args],
      env: {
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.#world.dir,
        [`${prefix}_CONFIG_CONTENT`]: JSON.stringify({ ...config, share: "disabled" }),
        // Otherwise it tries for over a minute to fetch its plugin package.
        npm_config_offline: "true",
        [`${prefix}_DISABLE_MODELS_FETCH`]: "1",
        [`${prefix}_DISABLE_AUTOUPDATE`]: "1",
        [`${prefix}_DISABLE_LSP_DOWNLOAD`]: "1",
        [`${prefix}_DISABLE_DEFAULT_PLUGINS`]: "1",
        ...env,
      },
    };
  }
}

/** One OpenCode TUI and the model behind it. */
export class OpenCodeSession extends Session {
  #lastEscapeAt = 0;

  /** Stops the running turn. */
  async interrupt() {
    // Every Esc sets a timer that resets OpenCode's count of them, and an earlier one must not fire between these two.
    await new Promise((resolve) => setTimeout(resolve, Math.max(0, this.#lastEscapeAt + ESCAPE_TIMER_MS - Date.now())));
    await this.waitFor("esc interrupt");
    await this.press("Escape");
    await this.waitFor("again to interrupt");
    await this.press("Escape");
    this.#lastEscapeAt = Date.now();
  }
}
