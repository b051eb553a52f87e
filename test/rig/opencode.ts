import { ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { Session } from "./session.ts";

// OpenCode's 5 s, and time for it to read the key.
const ESCAPE_TIMER_MS = 6000;

/** Real OpenCode processes. */
export class OpenCodeRig extends Rig<OpenCodeSession> {
  protected readonly ready = "ctrl+p commands";
  protected readonly Session = OpenCodeSession;
  /** The program, which also names the variables. */
  protected readonly flavor: "opencode" | "kilo" = "opencode";

  /** Runs `opencode run PROMPT` to its end. */
  run(prompt: string, options?: RigOptions) {
    return this.print(prompt, options, "run");
  }

  prepare({ script, args = [], command = [toolPath(this.flavor)], cwd = this.world.home, env }: RigOptions) {
    const model = new ScriptedModel(this.world, openai({ sessionHeader: "x-opencode-session-id" }), script);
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
        TMPDIR: this.world.dir,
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
