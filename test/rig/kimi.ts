import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { until, type World } from "../support/world.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { toolPath } from "./needs.ts";
import { openai } from "./openai.ts";
import { Session } from "./session.ts";
import { type PaneOptions, Tmux } from "./tmux.ts";

const COMPOSER = /╭─+╮\n\s*│ > ([^╰]*)╰─+╯(?![^]*╭)/;

export interface KimiOptions extends PaneOptions {
  /** Plays this session's model. The default answers "ok". */
  script?: Script;
  args?: string[];
  /** What to run in place of `kimi`, such as `c2c start kimi --`. Kimi's arguments follow it. */
  command?: string[];
}

/** Real Kimi Code sessions that share the world's HOME, each with a scripted model of its own. */
export class KimiRig {
  readonly tmux: Tmux;
  readonly folder: string;
  readonly #world: World;
  readonly #bin: string;
  #models = 0;

  constructor(world: World, tmux = new Tmux(world)) {
    this.#world = world;
    this.tmux = tmux;
    this.folder = join(world.home, ".kimi-code");
    this.#bin = Deno.makeTempDirSync({ dir: world.dir, prefix: "bin-" });
    Deno.symlinkSync(toolPath("node"), join(this.#bin, "node"));
    Deno.symlinkSync(toolPath("kimi"), join(this.#bin, "kimi"));
    Deno.mkdirSync(join(this.folder, "workspace-trust"), { recursive: true });
  }

  /** Starts the TUI and waits for its composer. It has no session until its first prompt. */
  async start(options: KimiOptions = {}): Promise<KimiSession> {
    const { model, name, cwd, env } = this.prepare(options);
    const command = [...options.command ?? ["kimi"], "--model", name, ...options.args ?? []];
    const pane = await this.tmux.open(command, { cwd, env });
    await pane.waitFor(COMPOSER);
    return new KimiSession(pane, model);
  }

  /** Runs `kimi -p PROMPT` to its end. */
  async print(prompt: string, options: KimiOptions = {}) {
    const { model, name, cwd, env } = this.prepare(options);
    return { ...await this.#world.run(["env", "kimi", "--model", name, "-p", prompt], { cwd, env }), model };
  }

  /** Starts `kimi web`, and gives a way to call its API. */
  async serve(options: KimiOptions = {}) {
    const { model, name, cwd, env } = this.prepare(options);
    const pane = await this.tmux.open(["kimi", "web", "--no-open", "--port", `${freePort()}`], { cwd, env });
    const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(await pane.waitFor(/http:\/\/127\.0\.0\.1:\d+/))!;
    const token = join(this.folder, "server.token");
    await until("the server's token", () => existsSync(token));
    const call = async (path: string, body?: object) => {
      const response = await fetch(`${url}/api/v1${path}`, {
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${Deno.readTextFileSync(token)}`, "content-type": "application/json" },
        body: JSON.stringify(body),
      });
      const { code, msg, data } = await response.json();
      if (code !== 0) throw new Error(`${path}: ${msg}`);
      return data;
    };
    return { pane, model, name, call };
  }

  /** Adds a scripted model to the config, trusts the folder, and gives what `kimi --model NAME` needs to run. */
  prepare({ script, cwd = this.#world.home, env }: KimiOptions) {
    const model = new ScriptedModel(this.#world, openai({ shellTool: "Bash" }), script);
    const name = `scripted${this.#models++}`;
    const path = join(this.folder, "config.toml");
    const old = existsSync(path) ? Deno.readTextFileSync(path) : "";
    const top = old.includes("default_model") ? "" : `default_model = "${name}"\ntelemetry = false\n`;
    Deno.writeTextFileSync(
      `${path}.rig`,
      `${top}${old}\n[providers.${name}]\ntype = "openai"\nbase_url = "${model.url}/v1"\napi_key = "dummy"\n` +
        `[models.${name}]\nprovider = "${name}"\nmodel = "${name}"\nmax_context_size = 200000\n`,
    );
    Deno.renameSync(`${path}.rig`, path);
    const root = Deno.realPathSync(cwd);
    const key = `wd_${basename(root)}_${createHash("sha256").update(root).digest("hex").slice(0, 12)}`;
    Deno.writeTextFileSync(join(this.folder, "workspace-trust", key), JSON.stringify({ root, trustedAt: 1 }));
    const PATH = `${this.#bin}:${this.#world.env.PATH}`;
    const terminal = { TERM: "xterm-256color", SHELL: "/bin/bash", TMPDIR: this.#world.dir };
    return { model, name, cwd, env: { PATH, ...terminal, KIMI_CODE_NO_AUTO_UPDATE: "1", ...env } };
  }
}

/** One Kimi TUI and the model behind it. */
export class KimiSession extends Session {
  /** Types one line, a prompt or a slash command, and sends it. */
  override async submit(line: string) {
    await this.tmux.run(["set-buffer", "-b", this.id, "--", line]);
    // Kimi takes an Enter that follows typed keys closely for part of a paste, but not one after a real paste.
    await this.tmux.run(["paste-buffer", "-p", "-d", "-b", this.id, "-t", this.id]);
    await this.waitFor((screen) => draftIn(screen).replace(/\s/g, "").includes(line.replace(/\s/g, "")));
    await this.press("Enter");
  }

  /** The unsent text in the composer. */
  async draft(): Promise<string> {
    return draftIn(await this.waitFor(COMPOSER));
  }
}

function draftIn(screen: string) {
  return COMPOSER.exec(screen)?.[1]?.replaceAll("│", "").trim() ?? "";
}

function freePort() {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}
