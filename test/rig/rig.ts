import { join } from "node:path";
import type { World } from "../support/world.ts";
import type { Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { type Pane, type PaneOptions, Tmux } from "./tmux.ts";

export interface RigOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
  /** What to start in place of the client itself, such as `c2c start NAME --`, in a rig that allows that. */
  command?: string[];
}

/** Real sessions of one client that share the world's HOME, each with a scripted model of its own. */
export abstract class Rig<Session extends Pane> {
  /** What the screen shows once the client takes input. */
  protected abstract readonly ready: string | RegExp;
  protected abstract readonly Session: new (pane: Pane, model: ScriptedModel) => Session;

  constructor(protected readonly world: World, readonly tmux = new Tmux(world)) {}

  /** A model, and the command and variables that start the client against it. */
  abstract prepare(options: RigOptions): Launch | Promise<Launch>;

  /** Starts the TUI and waits until it takes input. */
  async start(options: RigOptions = {}): Promise<Session> {
    const session = await this.launch(options);
    await session.waitFor(this.ready);
    return session;
  }

  /** Starts the client in a pane, and waits for nothing. */
  async launch(options: RigOptions = {}): Promise<Session> {
    const { model, command, cwd, env } = await this.prepare(options);
    return new this.Session(await this.tmux.open(command, { cwd, env }), model);
  }

  /** Runs the client to its end, with no terminal. `word` is what comes before the prompt. */
  async print(prompt: string, options: RigOptions = {}, word = "-p") {
    const { model, command, cwd, env } = await this.prepare(options);
    // `env` looks for the program on the PATH that it is given.
    return { ...await this.world.run(["env", ...command, word, prompt], { cwd, env }), model };
  }

  /** The world's PATH, led by a new folder that holds these tools. */
  protected pathWith(...tools: Parameters<typeof toolPath>[0][]): string {
    const bin = Deno.makeTempDirSync({ dir: this.world.dir, prefix: "bin-" });
    for (const tool of tools) Deno.symlinkSync(toolPath(tool), join(bin, tool));
    return `${bin}:${this.world.env.PATH}`;
  }
}

interface Launch extends PaneOptions {
  model: ScriptedModel;
  command: string[];
}
