import { dirname, join } from "node:path";
import { C2C, until, type World } from "../support/world.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Pane, type PaneOptions, Tmux } from "./tmux.ts";

export interface HermesOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
}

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

/** Real Hermes sessions that share the world's HOME, each with a scripted model of its own. */
export class HermesRig {
  readonly tmux: Tmux;
  readonly config: string;
  readonly #world: World;

  /** Sets Hermes up, before or after `c2c install hermes`. */
  constructor(world: World, tmux = new Tmux(world)) {
    this.#world = world;
    this.tmux = tmux;
    this.config = join(world.home, ".hermes", "config.yaml");
    Deno.mkdirSync(dirname(this.config), { recursive: true });
    Deno.writeTextFileSync(this.config, CONFIG, { append: true });
    // Its shell is a login shell, for which Debian sets the PATH anew.
    Deno.writeTextFileSync(join(world.home, ".profile"), `PATH="${dirname(C2C)}:$PATH"\n`, { append: true });
  }

  /** Starts the classic interface and waits for its prompt. */
  async start(options: HermesOptions = {}): Promise<HermesSession> {
    const session = await this.launch(options);
    await session.waitFor(/^❯/m);
    return session;
  }

  /** Starts Hermes in a pane, and waits for nothing. */
  async launch(options: HermesOptions = {}): Promise<HermesSession> {
    const { model, command, cwd, env } = this.prepare(options);
    const pane = await this.tmux.open(command, { cwd, env });
    // Its c2c still writes as it leaves, so the world's folder has to wait for that.
    this.#world.defer(async () => {
      const pids = (await ps("-o", "pid=,args=", "--ppid", String(pane.pid))).match(
        /(?<=^ *)\d+(?= .* attach hermes$)/gm,
      );
      await pane.stop();
      if (pids) await until("c2c to leave", async () => !/^[^Z\s]/m.test(await ps("-o", "stat=", "-p", pids.join())));
    });
    return new HermesSession(pane, model);
  }

  /** Runs `hermes -z PROMPT` to its end. */
  async print(prompt: string, options: HermesOptions = {}) {
    const { model, command, cwd, env } = this.prepare(options);
    return { ...await this.#world.run([...command, "-z", prompt], { cwd, env }), model };
  }

  /** A model, and the command and variables that start it against that. */
  prepare({ script, args = [], cwd = this.#world.home, env }: HermesOptions) {
    const model = new ScriptedModel(this.#world, openai({ shellTool: "terminal" }), script);
    return {
      model,
      cwd,
      command: [toolPath("hermes"), ...args],
      env: {
        SCRIPTED_MODEL_URL: `${model.url}/v1`,
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: this.#world.dir,
        ...env,
      },
    };
  }
}

/** One Hermes and the model behind it. */
export class HermesSession extends Pane {
  #mayInterrupt?: Promise<unknown>;

  constructor(pane: Pane, readonly model: ScriptedModel) {
    super(pane.tmux, pane.id, pane.pid);
  }

  /** Types one line, a prompt or a slash command, and sends it. */
  async submit(line: string) {
    await this.type(line);
    await this.waitFor((screen) => screen.slice(screen.lastIndexOf("❯")).includes(line.trim()));
    await this.press("Enter");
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
