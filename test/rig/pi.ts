import { dirname, join } from "node:path";
import { ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { Session } from "./session.ts";

/** Real pi sessions. */
export class PiRig extends Rig<PiSession> {
  protected readonly ready = /\bm1\b/;
  protected readonly Session = PiSession;
  readonly #providers: Record<string, object> = {};

  prepare({ script, args = [], cwd = this.world.home, env }: RigOptions) {
    const model = new ScriptedModel(this.world, openai(), script);
    const provider = `mock${Object.keys(this.#providers).length}`;
    const models = [{ id: "m1" }];
    this.#providers[provider] = { baseUrl: `${model.url}/v1`, api: "openai-completions", apiKey: "dummy", models };
    const folder = env?.PI_CODING_AGENT_DIR ?? join(this.world.home, ".pi", "agent");
    Deno.mkdirSync(folder, { recursive: true });
    Deno.writeTextFileSync(join(folder, "models.json"), JSON.stringify({ providers: this.#providers }));
    return {
      model,
      cwd,
      command: [toolPath("node"), toolPath("pi"), "--provider", provider, "--model", "m1", ...args],
      env: {
        PATH: `${dirname(toolPath("node"))}:${this.world.env.PATH}`,
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.world.dir,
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
