import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { until } from "../support/world.ts";
import { anthropic } from "./anthropic.ts";
import { ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { SessionWithComposer } from "./session.ts";

// Claude Code remembers its approval of a key by the last 20 characters.
const KEY_ENDING = "0".repeat(20);

/** The input box: a prompt sign and the draft, between two rules. */
const INPUT_BOX = /^─+.*\n❯\s?([^─]*)\n─+/m;

type Json = Record<string, unknown>;

/** Real Claude Code sessions. */
export class ClaudeRig extends Rig<ClaudeSession> {
  protected readonly ready = INPUT_BOX;
  protected readonly Session = ClaudeSession;
  readonly #trusted = new Set<string>();

  /** Merges into `~/.claude/settings.json`. Lists grow, so that what is installed there stays. */
  mergeSettings(settings: Json) {
    mergeIntoFile(join(this.world.home, ".claude", "settings.json"), settings);
  }

  async prepare({ script, args = [], cwd = this.world.home, env }: RigOptions) {
    const model = new ScriptedModel(this.world, anthropic, script);
    await this.#answerOnboarding(cwd);
    const temp = join(this.world.dir, "tmp");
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
    const path = join(this.world.home, ".claude.json");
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
export class ClaudeSession extends SessionWithComposer {
  protected readonly composer = INPUT_BOX;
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
