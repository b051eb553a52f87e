import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { SessionWithComposer } from "./session.ts";

const COMPOSER = /─{9}\n❯([^─]*)─{9}(?![^]*❯)/;

/** Real Copilot CLI sessions. */
export class CopilotRig extends Rig<CopilotSession> {
  protected readonly ready = COMPOSER;
  protected readonly Session = CopilotSession;

  /** Starts the TUI in a folder that it trusts, and waits for nothing. */
  override launch(options: RigOptions = {}) {
    this.#trust(options.cwd ?? this.world.home);
    return super.launch(options);
  }

  prepare({ script, args = [], cwd = this.world.home, env }: RigOptions) {
    const wire = openai();
    const described = (call) =>
      call.shell ? { tool: "bash", input: { command: call.shell, description: "Run" } } : call;
    const model = new ScriptedModel(this.world, {
      ...wire,
      render: (answer, body) => wire.render(typeof answer === "string" ? answer : answer.map(described), body),
    }, script);
    return {
      model,
      cwd,
      command: [toolPath("copilot"), ...args],
      env: {
        TERM: "xterm-256color",
        // It may read and write there unasked.
        TMPDIR: Deno.makeTempDirSync({ dir: this.world.dir, prefix: "tmp-" }),
        // It unpacks over 200 MB of itself, so all tests share one copy.
        COPILOT_PKG_CACHE_HOME: join(dirname(toolPath("copilot")), "unpacked"),
        COPILOT_OFFLINE: "true",
        COPILOT_PROVIDER_BASE_URL: `${model.url}/v1`,
        COPILOT_MODEL: "m",
        ...env,
      },
    };
  }

  #trust(folder: string) {
    const path = join(this.world.home, ".copilot/config.json");
    const config = existsSync(path) ? JSON.parse(Deno.readTextFileSync(path).replace(/^\/\/.*/gm, "")) : {};
    Deno.mkdirSync(dirname(path), { recursive: true });
    const trustedFolders = [...config.trustedFolders ?? [], Deno.realPathSync(folder)];
    Deno.writeTextFileSync(path, JSON.stringify({ ...config, trustedFolders }));
  }
}

/** One Copilot CLI TUI and the model behind it. */
export class CopilotSession extends SessionWithComposer {
  protected readonly composer = COMPOSER;
}
