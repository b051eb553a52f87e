import { existsSync } from "node:fs";
import { join } from "node:path";
import type { World } from "../support/world.ts";
import { google, GOOGLE_MODEL } from "./google.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { Session } from "./session.ts";
import { type PaneOptions, Tmux } from "./tmux.ts";

const COMPOSER = /[▄─]{9}\n[ │]*> ([^▀─]*)[▀─]{9}(?![^]*▄{9})/;
const PLACEHOLDER = "Type your message or @path/to/file";

export interface GeminiOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
}

/** Real Gemini CLI sessions that share the world's HOME, each with a scripted model of its own. */
export class GeminiRig {
  readonly tmux: Tmux;
  readonly #world: World;
  readonly #bin: string;

  constructor(world: World, tmux = new Tmux(world)) {
    this.#world = world;
    this.tmux = tmux;
    this.#bin = Deno.makeTempDirSync({ dir: world.dir, prefix: "bin-" });
    Deno.symlinkSync(toolPath("node"), join(this.#bin, "node"));
    Deno.symlinkSync(toolPath("gemini"), join(this.#bin, "gemini"));
  }

  /** Starts the TUI and waits for its composer. */
  async start(options: GeminiOptions = {}): Promise<GeminiSession> {
    const { model, command, cwd, env } = this.prepare(options);
    const pane = await this.tmux.open(command, { cwd, env });
    await pane.waitFor(PLACEHOLDER);
    return new GeminiSession(pane, model);
  }

  /** Runs `gemini -p PROMPT` to its end. */
  async print(prompt: string, options: GeminiOptions = {}) {
    const { model, command, cwd, env } = this.prepare(options);
    return { ...await this.#world.run(["env", ...command, "-p", prompt], { cwd, env }), model };
  }

  /** A model, and the command and variables that start it against that. */
  prepare({ script, args = [], cwd = this.#world.home, env }: GeminiOptions) {
    const model = new ScriptedModel(this.#world, google, script);
    this.#answerOnboarding();
    return {
      model,
      cwd,
      command: ["gemini", "--model", GOOGLE_MODEL, ...args],
      env: {
        PATH: `${this.#bin}:${this.#world.env.PATH}`,
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.#world.dir,
        GEMINI_API_KEY: "dummy",
        GOOGLE_GEMINI_BASE_URL: model.url,
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        ...env,
      },
    };
  }

  #answerOnboarding() {
    const folder = join(this.#world.home, ".gemini"), path = join(folder, "settings.json");
    const settings = existsSync(path) ? JSON.parse(Deno.readTextFileSync(path)) : {};
    if (settings.security) return;
    Deno.mkdirSync(folder, { recursive: true });
    const answers = {
      security: { auth: { selectedType: "gemini-api-key" } },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
    };
    Deno.writeTextFileSync(path, JSON.stringify({ ...answers, ...settings }, null, 2));
  }
}

/** One Gemini CLI TUI and the model behind it. */
export class GeminiSession extends Session {
  /** Types one line, a prompt or a slash command, and sends it. */
  override async submit(line: string) {
    await this.type(line);
    await this.waitFor((screen) => draftIn(screen).replace(/\s/g, "").includes(line.replace(/\s/g, "")));
    // An Enter that follows other keys closely counts as part of a paste. No key shows when that time is over.
    await new Promise((resolve) => setTimeout(resolve, 200));
    await this.press("Enter");
  }

  /** The unsent text in the composer. */
  async draft(): Promise<string> {
    return draftIn(await this.waitFor(COMPOSER));
  }
}

function draftIn(screen: string) {
  return COMPOSER.exec(screen)?.[1]?.replace(PLACEHOLDER, "").trim() ?? "";
}
