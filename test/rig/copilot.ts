import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { World } from "../support/world.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { holds, Session } from "./session.ts";
import { type PaneOptions, Tmux } from "./tmux.ts";

const COMPOSER = /─{9}\n❯([^─]*)─{9}(?![^]*❯)/;

export interface CopilotOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
}

/** Real Copilot CLI sessions that share the world's HOME, each with a scripted model of its own. */
export class CopilotRig {
  readonly tmux: Tmux;
  readonly #world: World;

  constructor(world: World, tmux = new Tmux(world)) {
    this.#world = world;
    this.tmux = tmux;
  }

  /** Starts the TUI in a folder that it trusts, and waits for its composer. */
  async start(options: CopilotOptions = {}): Promise<CopilotSession> {
    const { model, command, cwd, env } = this.prepare(options);
    this.#trust(cwd);
    const pane = await this.tmux.open(command, { cwd, env });
    await pane.waitFor(COMPOSER);
    return new CopilotSession(pane, model);
  }

  /** A model, and the command and variables that start it against that. */
  prepare({ script, args = [], cwd = this.#world.home, env }: CopilotOptions) {
    const wire = openai();
    const described = (call) =>
      call.shell ? { tool: "bash", input: { command: call.shell, description: "Run" } } : call;
    const model = new ScriptedModel(this.#world, {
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
        TMPDIR: Deno.makeTempDirSync({ dir: this.#world.dir, prefix: "tmp-" }),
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
    const path = join(this.#world.home, ".copilot/config.json");
    const config = existsSync(path) ? JSON.parse(Deno.readTextFileSync(path).replace(/^\/\/.*/gm, "")) : {};
    Deno.mkdirSync(dirname(path), { recursive: true });
    const trustedFolders = [...config.trustedFolders ?? [], Deno.realPathSync(folder)];
    Deno.writeTextFileSync(path, JSON.stringify({ ...config, trustedFolders }));
  }
}

/** One Copilot CLI TUI and the model behind it. */
export class CopilotSession extends Session {
  /** The unsent text in the composer. */
  async draft(): Promise<string> {
    return draftIn(await this.waitFor(COMPOSER));
  }

  protected override shows(screen: string, line: string) {
    return holds(draftIn(screen), line);
  }
}

function draftIn(screen: string) {
  return COMPOSER.exec(screen)?.[1]?.trim() ?? "";
}
