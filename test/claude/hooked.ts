import assert from "node:assert/strict";
import { join } from "node:path";
import { bodiesIn } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import type { RunOptions, World } from "../support/world.ts";

/** A stand-in for Claude Code: a process of its own, whose hooks the test fires with the real payloads. */
export class Hooked extends Peer {
  alias = "";
  #turns = 0;

  constructor(readonly world: World, options: { sessionId?: string; cwd?: string; env?: Record<string, string> } = {}) {
    super(world, options);
    delete this.env.C2C_MCP_SESSION_ID;
    delete this.env.C2C_MCP_CLIENT_PID;
    Object.assign(this.env, { CLAUDE_PID: `${this.pid}`, CLAUDE_CODE_SESSION_ID: this.sessionId }, options.env);
  }

  static async start(world: World, options: ConstructorParameters<typeof Hooked>[1] = {}) {
    const session = new Hooked(world, options);
    await session.fire("SessionStart", { source: "startup" });
    session.alias = (await session.json(["whoami"])).alias;
    return session;
  }

  payload(event: string, fields: object = {}): RunOptions {
    const common = { session_id: this.sessionId, cwd: this.cwd, hook_event_name: event, prompt_id: `${this.#turns}` };
    return { stdin: JSON.stringify({ ...common, ...fields }) };
  }

  /** Fires a hook, and gives the text for the model. */
  async fire(event: string, fields: object = {}): Promise<string> {
    const { stdout, stderr } = await this.ok(["hook", "claude"], this.payload(event, fields));
    assert.equal(stderr, "");
    return stdout && (JSON.parse(stdout).hookSpecificOutput?.additionalContext ?? stdout);
  }

  /** Begins a turn, and gives the text for the model. */
  prompt(prompt = "Carry on") {
    this.#turns++;
    return this.fire("UserPromptSubmit", { prompt });
  }

  /** Fires a hook, and gives the bodies that it hands over. */
  async bodiesAt(event: string, fields: object = {}) {
    return bodiesIn(await this.fire(event, fields));
  }

  /** Runs the receiver until it wakes the session, and gives the prompt of the turn that follows. */
  async woken() {
    const { code, stderr } = await this.c2c(["hook", "claude", "listen"], this.payload("Stop"));
    assert.equal(code, 2);
    return `<task-notification>\n</task-notification>\n<system-reminder>\n${stderr}</system-reminder>`;
  }

  /** Runs the tool hook as `c2c install claude` wrote it, through the shell. */
  installedToolHook() {
    const settings = JSON.parse(Deno.readTextFileSync(join(this.world.home, ".claude", "settings.json")));
    return this.run(["sh", "-c", settings.hooks.PostToolBatch[0].hooks[0].command], this.payload("PostToolBatch"));
  }
}
