import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ScriptedModel } from "./model.ts";
import { openai } from "./openai.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { SessionWithComposer } from "./session.ts";

const COMPOSER = /─{9}\n[>*] ([^─]*)─{9}(?![^]*─\n[>*] )/;
const PLACEHOLDER = "Type your message or @path/to/file";

/** With no terminal, it has no shell tool unless a rule names that. */
export const WITH_SHELL = "--allowed-tools=run_shell_command(c2c send *)";

/** Real Qwen Code sessions. */
export class QwenRig extends Rig<QwenSession> {
  protected readonly ready = PLACEHOLDER;
  protected readonly Session = QwenSession;
  readonly #path = this.pathWith("node", "qwen");

  prepare({ script, args = [], cwd = this.world.home, env }: RigOptions) {
    const wire = openai({ shellTool: "run_shell_command" });
    // Its default mode has a model judge each call that no rule covers. With no verdict, it asks the person.
    const isForJudge = (body) => JSON.stringify(body.messages.at(-1)).includes("## Pending tool call to classify");
    const model = new ScriptedModel(this.world, {
      ...wire,
      parse: (body, headers) => isForJudge(body) ? undefined : wire.parse(body, headers),
    }, script);
    this.#answerOnboarding();
    return {
      model,
      cwd,
      command: ["qwen", ...args],
      env: {
        PATH: this.#path,
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.world.dir,
        OPENAI_BASE_URL: `${model.url}/v1`,
        OPENAI_API_KEY: "dummy",
        OPENAI_MODEL: "m",
        ...env,
      },
    };
  }

  #answerOnboarding() {
    const path = join(this.world.home, ".qwen/settings.json");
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
export class QwenSession extends SessionWithComposer {
  protected readonly composer = COMPOSER;
  protected override readonly clutter = [PLACEHOLDER, "\u200b"];
}
