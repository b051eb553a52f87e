import { dirname, join } from "node:path";
import { killAll, processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openaiResponses } from "./openai_responses.ts";
import { Pane, type PaneOptions, Tmux } from "./tmux.ts";

const EMPTY_COMPOSER = "Ask Codex to do anything";
const LEFTOVER = /^\S*\bcodex( |$)| hook codex /;

export interface CodexOptions extends PaneOptions {
  args?: string[];
}

/** Real Codex sessions in one trusted project. They share the world's HOME, and so a daemon and a scripted model. */
export class CodexRig {
  readonly tmux: Tmux;
  readonly model: ScriptedModel;
  readonly folder: string;
  /** What Codex needs on top of the world's variables. */
  readonly env: Record<string, string>;
  readonly #world: World;
  readonly #project: string;

  constructor(world: World, { project, script, tmux }: { project: string; script?: Script; tmux?: Tmux }) {
    this.#world = world;
    this.#project = project;
    this.model = new ScriptedModel(world, openaiResponses, script);
    this.folder = join(world.home, ".codex");
    const temp = join(world.dir, "tmp"), bin = join(world.dir, "codex-bin");
    for (const folder of [this.folder, temp, bin]) Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    Deno.symlinkSync(toolPath("codex"), join(bin, "codex"));
    this.env = {
      PATH: `${bin}:${dirname(toolPath("node"))}:${world.env.PATH}`,
      TERM: "xterm-256color",
      SHELL: "/bin/bash",
      TMPDIR: temp,
      SCRIPTED_KEY: "dummy",
    };
    // Codex runs commands in a login shell, whose PATH the system's profile may reset.
    Deno.writeTextFileSync(join(world.home, ".profile"), `export PATH='${this.env.PATH}'\n`, { append: true });
    Deno.writeTextFileSync(
      join(this.folder, "config.toml"),
      `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[features]
daemon_updates = false

[model_providers.scripted]
name = "scripted"
base_url = "${this.model.url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0

# The test's HOME lies in /tmp, which must not be writable merely for that.
[sandbox_workspace_write]
exclude_slash_tmp = true

[projects.${JSON.stringify(Deno.realPathSync(project))}]
trust_level = "trusted"
`,
    );
    world.defer(() => this.#endLeftovers());
    this.tmux = tmux ?? new Tmux(world);
  }

  /** Starts the TUI and waits for its composer. */
  start({ args = [], ...options }: CodexOptions = {}): Promise<CodexSession> {
    return this.open(["codex", ...args], options);
  }

  /** Starts a command that leads to the TUI, and waits for its composer. */
  async open(command: string[], { cwd = this.#project, env }: PaneOptions = {}): Promise<CodexSession> {
    const pane = await this.tmux.open(command, { cwd, env: { ...this.env, ...env } });
    await pane.waitFor((screen) => screen.includes(EMPTY_COMPOSER) && /scripted/i.test(screen));
    return new CodexSession(pane.tmux, pane.id, pane.pid);
  }

  /** Runs a command of Codex's to its end. */
  run(args: string[]) {
    return this.#world.run(["codex", ...args], { cwd: this.#project, env: this.env });
  }

  /** The names of the locks of the threads that are loaded. */
  threadLocks(): string[] {
    return Array.from(Deno.readDirSync(join(this.folder, "thread-writer-locks")), ({ name }) => name);
  }

  /** The shared daemon's process. */
  daemonPid(): number {
    return JSON.parse(Deno.readTextFileSync(join(this.folder, "app-server-daemon", "daemon.pid"))).pid;
  }

  async #endLeftovers() {
    const leftovers = () => processesOf(this.#world).filter(({ command }) => LEFTOVER.test(command));
    await until("Codex's processes to end", () => killAll(leftovers()));
    // The daemon's sockets are in /tmp, whatever TMPDIR says.
    for (const link of ["app-server-control/app-server-control.sock", "app-server-daemon/daemon-updater.sock"]) {
      await Deno.readLink(join(this.folder, link)).then(Deno.remove).catch(() => {});
    }
  }
}

/** One Codex TUI. */
export class CodexSession extends Pane {
  /** Types one line, a prompt or a slash command, and sends it. */
  async submit(line: string) {
    // Keys that come fast count as a paste, and so would an Enter after them. A paste that is marked as one has an end.
    await this.type(`\x1b[200~${line}\x1b[201~`);
    await this.waitFor((screen) => draftIn(screen) === line);
    await this.press("Enter");
  }

  /** Runs /new or /fork, and answers the question where the conversation is to run. */
  async openHere(command: string) {
    await this.submit(command);
    await this.waitFor("Use current Git worktree");
    await this.press("Enter");
  }

  /** The unsent text in the composer, or the hint that an empty one shows. */
  async draft(): Promise<string> {
    return draftIn(await this.capture());
  }
}

function draftIn(screen: string) {
  return screen.split("\n").findLast((line) => line.startsWith("›"))?.slice(1).trim() ?? "";
}
