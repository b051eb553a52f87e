import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { shellCommand } from "../../src/util/shell.ts";
import { type PaneOptions, Tmux } from "../rig/tmux.ts";
import type { Json } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";

const PROGRAM = fileURLToPath(new URL("./stand_in_program.ts", import.meta.url));

/** Puts the stand-in for agy on the world's PATH, and reads what it records. */
export class AgyStandIn {
  readonly folder: string;
  readonly program: string;
  readonly tmux: Tmux;

  constructor(world: World, tmux = new Tmux(world)) {
    this.tmux = tmux;
    this.folder = join(world.dir, "stand-in");
    this.program = join(this.folder, "agy");
    // Under this link, its process has agy's name.
    const runtime = join(this.folder, "runtime", "agy");
    Deno.mkdirSync(join(this.folder, "runtime"), { recursive: true });
    Deno.symlinkSync(Deno.execPath(), runtime);
    const variables = [`STAND_IN_FOLDER=${this.folder}`, `DENO_DIR=${this.folder}/cache`, "DENO_NO_UPDATE_CHECK=1"];
    const command = shellCommand(["env", ...variables, runtime, "run", "-A", "--no-config", PROGRAM]);
    Deno.writeTextFileSync(this.program, `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
    world.env.PATH += `:${this.folder}`;
  }

  /** Starts it, or a command that does, and waits for its composer. */
  async start({ command = [this.program], ...options }: PaneOptions & { command?: string[] } = {}) {
    const pane = await this.tmux.open(command, options);
    await pane.waitFor("? for shortcuts");
    return Object.assign(pane, { submit: (line: string) => pane.type(`${line}\r`) });
  }

  /** What it has recorded of one type. */
  recorded(type: "launch" | "request" | "agentapi" | "approved" | "delegating" | "subagent"): Json[] {
    const path = join(this.folder, "log"), log = existsSync(path) ? Deno.readTextFileSync(path) : "";
    return log.split("\n").slice(0, -1).map((line) => JSON.parse(line)).filter((entry) => entry.type === type);
  }

  /** The requests to its model that brought `text`. */
  requestsWith(text: string): Json[] {
    return this.recorded("request").filter(({ fresh }) => fresh.includes(text));
  }

  /** Waits for the first of those. */
  waitFor(text: string): Promise<Json> {
    return until(`"${text}" to reach the model`, () => this.requestsWith(text)[0]);
  }

  /** Turns one of its behaviours on or off. */
  set(name: "fail" | "hang" | "ignore-advice" | "go", isOn = true) {
    if (isOn) Deno.writeTextFileSync(join(this.folder, name), "");
    else Deno.removeSync(join(this.folder, name));
  }
}
