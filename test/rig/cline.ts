import { dirname, join } from "node:path";
import { freePort } from "../support/relay.ts";
import { ScriptedModel, type ToolCall } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { Session } from "./session.ts";

const CHAT = openai();

function inClinesWords(call: ToolCall): ToolCall {
  return "shell" in call ? { tool: "run_commands", input: { commands: [call.shell] } } : call;
}

/**
 * Real Cline processes. The first runs its session itself and starts a hub daemon, which runs the sessions
 * of later ones.
 */
export class ClineRig extends Rig<ClineSession> {
  protected readonly ready = "(Tab)";
  protected readonly Session = ClineSession;
  // Another test's hub may have the usual port.
  readonly #hubPort = freePort();

  prepare({ script, args = [], command = [toolPath("cline")], cwd = this.world.home, env }: RigOptions) {
    const model = new ScriptedModel(this.world, {
      ...CHAT,
      render: (answer, body) => CHAT.render(typeof answer === "string" ? answer : answer.map(inClinesWords), body),
    }, script);
    const provider = "openai-compatible", path = join(this.world.home, ".cline/data/settings/providers.json");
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
        TMPDIR: this.world.dir,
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
