import { dirname, join } from "node:path";
import { C2C, until, type World } from "../support/world.ts";
import { ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { Session } from "./session.ts";
import type { Tmux } from "./tmux.ts";

const CONFIG = `model:
  provider: custom
  base_url: \${SCRIPTED_MODEL_URL}
  api_key: dummy
  default: m1
  context_length: 256000
memory:
  nudge_interval: 0 # No hidden reviews among the requests.
skills:
  creation_nudge_interval: 0
security:
  tirith_enabled: false # It would be downloaded.
  allow_lazy_installs: false
`;

async function ps(...args: string[]): Promise<string> {
  return new TextDecoder().decode((await new Deno.Command("ps", { args: ["-ww", ...args] }).output()).stdout);
}

/** Real Hermes sessions. */
export class HermesRig extends Rig<HermesSession> {
  protected readonly ready = /^❯/m;
  protected readonly Session = HermesSession;
  readonly config: string;

  /** Sets Hermes up, before or after `c2c install hermes`. */
  constructor(world: World, tmux?: Tmux) {
    super(world, tmux);
    this.config = join(world.home, ".hermes", "config.yaml");
    Deno.mkdirSync(dirname(this.config), { recursive: true });
    Deno.writeTextFileSync(this.config, CONFIG, { append: true });
    // Its shell is a login shell, for which Debian sets the PATH anew.
    Deno.writeTextFileSync(join(world.home, ".profile"), `PATH="${dirname(C2C)}:$PATH"\n`, { append: true });
  }

  override async launch(options: RigOptions = {}): Promise<HermesSession> {
    const pane = await super.launch(options);
    // Its c2c still writes as it leaves, so the world's folder has to wait for that.
    this.world.defer(async () => {
      const pids = (await ps("-o", "pid=,args=", "--ppid", String(pane.pid))).match(
        /(?<=^ *)\d+(?= .* attach hermes$)/gm,
      );
      await pane.stop();
      if (pids) await until("c2c to leave", async () => !/^[^Z\s]/m.test(await ps("-o", "stat=", "-p", pids.join())));
    });
    return pane;
  }

  /** Runs `hermes -z PROMPT` to its end. */
  override print(prompt: string, options?: RigOptions) {
    return super.print(prompt, options, "-z");
  }

  prepare({ script, args = [], cwd = this.world.home, env }: RigOptions) {
    const model = new ScriptedModel(this.world, openai({ shellTool: "terminal" }), script);
    return {
      model,
      cwd,
      command: [toolPath("hermes"), ...args],
      env: {
        SCRIPTED_MODEL_URL: `${model.url}/v1`,
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.world.dir,
        ...env,
      },
    };
  }
}

/** One Hermes and the model behind it. */
export class HermesSession extends Session {
  #mayInterrupt?: Promise<unknown>;

  protected override shows(screen: string, line: string) {
    return screen.slice(screen.lastIndexOf("❯")).includes(line.trim());
  }

  /** Stops the running turn. */
  async interrupt() {
    // A second Ctrl+C within two seconds of the first would end Hermes.
    await this.#mayInterrupt;
    await this.press("C-c");
    await this.waitFor("Interrupt");
    this.#mayInterrupt = new Promise((resolve) => setTimeout(resolve, 2500));
  }
}
