import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { until, type World } from "../support/world.ts";
import { anthropic } from "./anthropic.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { holds, Session } from "./session.ts";
import { type PaneOptions, Tmux } from "./tmux.ts";

// Claude Code remembers its approval of a key by the last 20 characters.
const KEY_ENDING = "0".repeat(20);

/** The input box: a prompt sign and the draft, between two rules. */
const INPUT_BOX = /^─+.*\n❯\s?([^─]*)\n─+/m;

type Json = Record<string, unknown>;

export interface ClaudeOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
}

/** Real Claude Code sessions that share the world's HOME, each with a scripted model of its own. */
export class ClaudeRig {
  readonly tmux: Tmux;
  readonly #world: World;
  readonly #trusted = new Set<string>();

  constructor(world: World, tmux = new Tmux(world)) {
    this.#world = world;
    this.tmux = tmux;
  }

  /** Merges into `~/.claude/settings.json`. Lists grow, so that what is installed there stays. */
  mergeSettings(settings: Json) {
    mergeIntoFile(join(this.#world.home, ".claude", "settings.json"), settings);
  }

  /** Starts the TUI and waits for its input box. */
  async start(options: ClaudeOptions = {}): Promise<ClaudeSession> {
    const { model, command, cwd, env } = await this.prepare(options);
    const pane = await this.tmux.open(command, { cwd, env });
    await pane.waitFor(INPUT_BOX);
    return new ClaudeSession(pane, model);
  }

  /** Runs `claude -p PROMPT` to its end. */
  async print(prompt: string, options: ClaudeOptions = {}) {
    const { model, command, cwd, env } = await this.prepare(options);
    return { ...await this.#world.run([...command, "-p", prompt], { cwd, env }), model };
  }

  /** A model, and the command and variables that start Claude Code against it. */
  async prepare({ script, args = [], cwd = this.#world.home, env }: ClaudeOptions) {
    const model = new ScriptedModel(this.#world, anthropic, script);
    await this.#answerOnboarding(cwd);
    const temp = join(this.#world.dir, "tmp");
    Deno.mkdirSync(temp, { recursive: true, mode: 0o700 });
    // Left alone it starts in auto mode, where the model would stand in for the permission rules under test.
    const mode = args.includes("--permission-mode") ? [] : ["--permission-mode", "default"];
    return {
      model,
      cwd,
      command: [toolPath("claude"), ...mode, ...args],
      env: {
        TERM: "xterm-256color",
        SHELL: "/bin/bash",
        TMPDIR: temp,
        XDG_RUNTIME_DIR: temp,
        ANTHROPIC_BASE_URL: model.url,
        ANTHROPIC_API_KEY: `sk-ant-dummy-${KEY_ENDING}`,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
        DISABLE_AUTOUPDATER: "1",
        ...env,
      },
    };
  }

  async #answerOnboarding(project: string) {
    if (this.#trusted.has(project)) return;
    const path = join(this.#world.home, ".claude.json");
    // Running sessions rewrite this file under the same lock.
    await until(`${path}.lock`, () => Deno.mkdir(`${path}.lock`).then(() => true, () => false));
    mergeIntoFile(path, {
      hasCompletedOnboarding: true,
      theme: "dark",
      hasSeenAutoDefaultNudge: true,
      hasResetAutoModeOptInForDefaultOffer: true,
      customApiKeyResponses: { approved: [KEY_ENDING], rejected: [] },
      projects: { [Deno.realPathSync(project)]: { hasTrustDialogAccepted: true } },
    });
    Deno.removeSync(`${path}.lock`);
    this.#trusted.add(project);
  }
}

/** One Claude Code TUI and the model behind it. */
export class ClaudeSession extends Session {
  protected override shows(screen: string, line: string) {
    return holds(draftIn(screen), line);
  }

  /** The unsent text in the input box, or the hint that an empty box shows. */
  async draft(): Promise<string> {
    return draftIn(await this.waitFor(INPUT_BOX));
  }
}

function draftIn(screen: string) {
  return screen.match(INPUT_BOX)?.[1]?.trim() ?? "";
}

function mergeIntoFile(path: string, extra: Json) {
  const old = existsSync(path) ? JSON.parse(Deno.readTextFileSync(path)) : {};
  Deno.mkdirSync(dirname(path), { recursive: true });
  // Renamed into place, because a running session may read it at any moment.
  Deno.writeTextFileSync(`${path}.rig`, JSON.stringify(merge(old, extra), null, 2));
  Deno.renameSync(`${path}.rig`, path);
}

function merge(old: unknown, extra: unknown): unknown {
  if (Array.isArray(old) && Array.isArray(extra)) return [...new Set([...old, ...extra])];
  if (!isObject(old) || !isObject(extra)) return extra;
  return { ...old, ...Object.fromEntries(Object.entries(extra).map(([key, value]) => [key, merge(old[key], value)])) };
}

function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null;
}
