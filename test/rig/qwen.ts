import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { World } from "../support/world.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { holds, Session } from "./session.ts";
import { type PaneOptions, Tmux } from "./tmux.ts";

const COMPOSER = /─{9}\n[>*] ([^─]*)─{9}(?![^]*─\n[>*] )/;
const PLACEHOLDER = "Type your message or @path/to/file";

/** With no terminal, it has no shell tool unless a rule names that. */
export const WITH_SHELL = "--allowed-tools=run_shell_command(c2c send *)";

export interface QwenOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
}

/** Real Qwen Code sessions that share the world's HOME, each with a scripted model of its own. */
export class QwenRig {
  readonly tmux: Tmux;
  readonly #world: World;
  readonly #bin: string;

  constructor(world: World, tmux = new Tmux(world)) {
    this.#world = world;
    this.tmux = tmux;
    this.#bin = Deno.makeTempDirSync({ dir: world.dir, prefix: "bin-" });
    Deno.symlinkSync(toolPath("node"), join(this.#bin, "node"));
    Deno.symlinkSync(toolPath("qwen"), join(this.#bin, "qwen"));
  }

  /** Starts the TUI and waits for its composer. */
  async start(options: QwenOptions = {}): Promise<QwenSession> {
    const { model, command, cwd, env } = this.prepare(options);
    const pane = await this.tmux.open(command, { cwd, env });
    await pane.waitFor(PLACEHOLDER);
    return new QwenSession(pane, model);
  }

  /** A model, and the command and variables that start it against that. */
  prepare({ script, args = [], cwd = this.#world.home, env }: QwenOptions) {
    const wire = openai({ shellTool: "run_shell_command" });
    // Its default mode has a model judge each call that no rule covers. With no verdict, it asks the person.
    const isForJudge = (body) => JSON.stringify(body.messages.at(-1)).includes("## Pending tool call to classify");
    const model = new ScriptedModel(this.#world, {
      ...wire,
      parse: (body, headers) => isForJudge(body) ? undefined : wire.parse(body, headers),
    }, script);
    this.#answerOnboarding();
    return {
      model,
      cwd,
      command: ["qwen", ...args],
      env: {
        PATH: `${this.#bin}:${this.#world.env.PATH}`,
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.#world.dir,
        OPENAI_BASE_URL: `${model.url}/v1`,
        OPENAI_API_KEY: "dummy",
        OPENAI_MODEL: "m",
        ...env,
      },
    };
  }

  #answerOnboarding() {
    const path = join(this.#world.home, ".qwen/settings.json");
    const settings = existsSync(path) ? JSON.parse(Deno.readTextFileSync(path)) : {};
    if (settings.security) return;
    Deno.mkdirSync(dirname(path), { recursive: true });
    const answers = {
      security: { auth: { selectedType: "openai" } },
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      // These would put requests of their own to the script.
      memory: { enableManagedAutoMemory: false },
      ui: { enableFollowupSuggestions: false },
    };
    Deno.writeTextFileSync(path, JSON.stringify({ ...answers, ...settings }, null, 2));
  }
}

/** One Qwen Code TUI and the model behind it. */
export class QwenSession extends Session {
  /** The unsent text in the composer. */
  async draft(): Promise<string> {
    return draftIn(await this.waitFor(COMPOSER));
  }

  protected override shows(screen: string, line: string) {
    return holds(draftIn(screen), line);
  }
}

function draftIn(screen: string) {
  return COMPOSER.exec(screen)?.[1]?.replace(PLACEHOLDER, "").replaceAll("\u200b", "").trim() ?? "";
}
