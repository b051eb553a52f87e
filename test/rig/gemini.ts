import { existsSync } from "node:fs";
import { join } from "node:path";
import { google, GOOGLE_MODEL } from "./google.ts";
import { ScriptedModel } from "./model.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { SessionWithComposer } from "./session.ts";

const COMPOSER = /[▄─]{9}\n[ │]*> ([^▀─]*)[▀─]{9}(?![^]*▄{9})/;
const PLACEHOLDER = "Type your message or @path/to/file";

/** Real Gemini CLI sessions. */
export class GeminiRig extends Rig<GeminiSession> {
  protected readonly ready = PLACEHOLDER;
  protected readonly Session = GeminiSession;
  readonly #path = this.pathWith("node", "gemini");

  prepare({ script, args = [], cwd = this.world.home, env }: RigOptions) {
    const model = new ScriptedModel(this.world, google, script);
    this.#answerOnboarding();
    return {
      model,
      cwd,
      command: ["gemini", "--model", GOOGLE_MODEL, ...args],
      env: {
        PATH: this.#path,
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.world.dir,
        GEMINI_API_KEY: "dummy",
        GOOGLE_GEMINI_BASE_URL: model.url,
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        ...env,
      },
    };
  }

  #answerOnboarding() {
    const folder = join(this.world.home, ".gemini"), path = join(folder, "settings.json");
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
export class GeminiSession extends SessionWithComposer {
  protected readonly composer = COMPOSER;
  protected override readonly clutter = [PLACEHOLDER];

  /** Types one line, a prompt or a slash command, and sends it. */
  override async submit(line: string) {
    await this.type(line);
    await this.waitFor((screen) => this.shows(screen, line));
    // An Enter that follows other keys closely counts as part of a paste. No key shows when that time is over.
    await new Promise((resolve) => setTimeout(resolve, 200));
    await this.press("Enter");
  }
}
