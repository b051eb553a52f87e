import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { needs, toolPath } from "../rig/needs.ts";
import { Caller, type Json } from "../support/peer.ts";
import { type RunOptions, until, type World } from "../support/world.ts";

export const NEEDS = needs("git", "tmux", "ps");

/** The person, at a shell in a repository whose tmux server is the world's own. */
export class Person extends Caller {
  constructor(readonly world: World, readonly repo: string) {
    super();
    // A socket's path must be short.
    const sockets = Deno.makeTempDirSync({ dir: "/tmp", prefix: "c2c-tmux-" });
    world.env.TMUX_TMPDIR = sockets;
    world.defer(async () => {
      await new Deno.Command(toolPath("tmux"), { args: ["kill-server"], clearEnv: true, env: world.env }).output();
      Deno.removeSync(sockets, { recursive: true });
    });
  }

  override c2c(args: string[], options?: RunOptions) {
    return this.world.c2c(args, { cwd: this.repo, ...options });
  }

  /** Runs a script, which must succeed, and gives what it prints. */
  async sh(script: string, cwd = this.repo): Promise<string> {
    const git = 'git() { command git -c user.name=test -c user.email=test@example.com "$@"; }';
    const { code, stdout, stderr } = await this.world.run(["sh", "-ec", `${git}; ${script}`], { cwd });
    assert.equal(code, 0, stderr);
    return stdout.trim();
  }

  writeConfig(text: string) {
    Deno.writeTextFileSync(join(this.repo, "c2c.toml"), text);
  }

  async member(alias: string): Promise<Json> {
    return (await this.json(["team"])).find((row) => row.alias === alias);
  }

  async instance(name: string): Promise<Json> {
    return (await this.json(["instances", "--all"])).find((row) => row.name === name);
  }
}

/** A repository whose members run a stand-in for pi, and whose test does their work. */
export class StandInTeam extends Person {
  static async make(world: World, name = "app"): Promise<StandInTeam> {
    const team = new StandInTeam(world, await world.repo(name)), bin = join(world.dir, "bin");
    const program = fileURLToPath(new URL("./stand_in_program.js", import.meta.url));
    Deno.mkdirSync(bin);
    const script = `#!/bin/sh\nDENO_DIR='${bin}' exec '${Deno.execPath()}' run -A --no-config '${program}' "$@"\n`;
    Deno.writeTextFileSync(join(bin, "pi"), script, { mode: 0o755 });
    Object.assign(world.env, { PATH: `${bin}:${world.env.PATH}`, RUNS: bin, DENO_NO_UPDATE_CHECK: "1" });
    await team.sh("git branch -m main; seq 20 >a; echo '*.local' >.gitignore; git add .; git commit -qm Files");
    await team.ok(["install", "pi", "--global"]);
    return team;
  }

  /** What each start of a member's client was given. */
  runs(alias: string): Json[] {
    return this.#log(`${alias}.runs`).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  }

  /** Waits until a member has been woken with some text. */
  async hears(alias: string, text: string | RegExp) {
    const pattern = typeof text === "string" ? new RegExp(RegExp.escape(text)) : text;
    await until(`${alias} to hear ${text}`, () => pattern.test(this.#log(`${alias}.mail`)));
  }

  /** Runs a script in a member's shell. */
  as(alias: string, script: string): Promise<string> {
    const { env, cwd } = this.runs(alias).at(-1);
    return this.sh(`export C2C_MCP_SESSION_ID=${env.C2C_MCP_SESSION_ID}; ${script}`, cwd);
  }

  #log(name: string): string {
    const path = join(this.world.env.RUNS, name);
    return existsSync(path) ? Deno.readTextFileSync(path) : "";
  }
}

/** The lines of `c2c.toml` for one member. */
export function member(alias: string, more = "", client = "pi"): string {
  return `\n[[members]]\nalias = "${alias}"\nclient = "${client}"\n${more}\n`;
}
