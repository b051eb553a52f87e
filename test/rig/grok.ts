import { existsSync } from "node:fs";
import { join } from "node:path";
import { until, type World } from "../support/world.ts";
import { ScriptedModel, type WireFormat } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { SessionWithComposer } from "./session.ts";
import type { Tmux } from "./tmux.ts";

/** The composer: a prompt sign and the draft, in a box. */
const INPUT_BOX = /╭─.*\n\s*│ ❯([^╰]*)╰/;
const SHELL_TOOL = "run_terminal_command";
const MAX_SESSIONS = 8;

const chat = openai({ shellTool: SHELL_TOOL });
const wire: WireFormat = {
  path: chat.path,
  parse(body, headers) {
    const request = chat.parse(body, headers);
    // A title and a line for its dashboard are errands that repeat the user's text.
    const isErrand = (body as { tools?: unknown[] }).tools?.length === 1 ||
      request?.fresh.includes("ultra-short dashboard line");
    return isErrand ? undefined : request;
  },
  render(answer, body) {
    if (typeof answer === "string") return chat.render(answer, body);
    const described = answer.map((call) =>
      "shell" in call ? { tool: SHELL_TOOL, input: { command: call.shell, description: "A command" } } : call
    );
    return chat.render(described, body);
  },
};

/** Real Grok sessions. */
export class GrokRig extends Rig<GrokSession> {
  protected readonly ready = INPUT_BOX;
  protected readonly Session = GrokSession;
  readonly folder: string;
  readonly #models: ScriptedModel[];
  #started = 0;

  /** Make it before `c2c install grok`, which adds to the config that this writes. */
  constructor(world: World, tmux?: Tmux) {
    super(world, tmux);
    this.folder = join(world.home, ".grok");
    // All at once, since a leader reads the config only as it starts.
    this.#models = Array.from({ length: MAX_SESSIONS }, () => new ScriptedModel(world, wire));
    const models = this.#models.map(({ url }, index) =>
      `[model.m${index}]\nmodel = "m${index}"\nbase_url = "${url}/v1"\napi_key = "dummy"\ncontext_window = 200000\n`
    );
    const config = ["[cli]\nauto_update = false\n", '[models]\ndefault = "m0"\n', ...models].join("\n");
    Deno.mkdirSync(this.folder, { recursive: true });
    Deno.writeTextFileSync(join(this.folder, "config.toml"), config);
    world.defer(() => this.stopLeader());
  }

  /** Ends the leader that a session of this world has started, which outlives every terminal. */
  async stopLeader() {
    const path = join(this.folder, "leader.lock");
    if (!existsSync(path)) return;
    using lock = Deno.openSync(path);
    if (lock.tryLockSync(false)) return;
    Deno.kill(Number(Deno.readTextFileSync(path)), "SIGKILL");
    await until("the leader to end", () => lock.tryLockSync(false));
  }

  prepare({ script, args = [], command = [toolPath("grok")], cwd = this.world.home, env }: RigOptions) {
    const index = this.#started++, model = this.#models[index]!;
    if (script) model.script = script;
    return {
      model,
      cwd,
      command: [...command, "--model", `m${index}`, ...args],
      env: { TERM: "xterm-256color", SHELL: "/bin/bash", ...env },
    };
  }
}

/** One Grok TUI and the model behind it. */
export class GrokSession extends SessionWithComposer {
  protected readonly composer = INPUT_BOX;
  protected override readonly clutter = ["│"];
}
