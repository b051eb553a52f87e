import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { freePort } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";
import { ScriptedModel } from "./model.ts";
import { openai } from "./openai.ts";
import { Rig, type RigOptions } from "./rig.ts";
import { SessionWithComposer } from "./session.ts";
import type { Tmux } from "./tmux.ts";

const COMPOSER = /╭─+╮\n\s*│ > ([^╰]*)╰─+╯(?![^]*╭)/;

/** Real Kimi Code sessions. */
export class KimiRig extends Rig<KimiSession> {
  protected readonly ready = COMPOSER;
  protected readonly Session = KimiSession;
  readonly folder: string;
  readonly #path = this.pathWith("node", "kimi");
  #models = 0;

  constructor(world: World, tmux?: Tmux) {
    super(world, tmux);
    this.folder = join(world.home, ".kimi-code");
    Deno.mkdirSync(join(this.folder, "workspace-trust"), { recursive: true });
  }

  /** Starts `kimi web`, and gives a way to call its API. */
  async serve(options: RigOptions = {}) {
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
  prepare({ script, args = [], command = ["kimi"], cwd = this.world.home, env }: RigOptions) {
    const model = new ScriptedModel(this.world, openai({ shellTool: "Bash" }), script);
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
    const terminal = { TERM: "xterm-256color", SHELL: "/bin/bash", TMPDIR: this.world.dir };
    return {
      model,
      name,
      cwd,
      command: [...command, "--model", name, ...args],
      env: { PATH: this.#path, ...terminal, KIMI_CODE_NO_AUTO_UPDATE: "1", ...env },
    };
  }
}

/** One Kimi TUI and the model behind it. */
export class KimiSession extends SessionWithComposer {
  protected readonly composer = COMPOSER;
  protected override readonly clutter = ["│"];

  /** Types one line, a prompt or a slash command, and sends it. */
  override async submit(line: string) {
    await this.tmux.run(["set-buffer", "-b", this.id, "--", line]);
    // Kimi takes an Enter that follows typed keys closely for part of a paste, but not one after a real paste.
    await this.tmux.run(["paste-buffer", "-p", "-d", "-b", this.id, "-t", this.id]);
    await this.waitFor((screen) => this.shows(screen, line));
    await this.press("Enter");
  }
}
