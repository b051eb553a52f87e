import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { linkIntoDotfiles } from "../machines/simulations.ts";
import { CodexRig, type CodexSession } from "../rig/codex.ts";
import type { ModelRequest, Reply } from "../rig/model.ts";
import { needs } from "../rig/needs.ts";
import { answerTo, envelopesIn, HARD_TEXT, shown } from "../support/envelopes.ts";
import { type Json, Peer } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";

/** The options of a test that runs the real Codex. */
export const REAL = needs("codex", "node", "tmux", "git", "ps", "user namespaces");

/** Codex with c2c installed, in a repository where alice runs too. */
export class Stage {
  readonly #replies = new Map<string, (fresh: string) => Reply | Promise<Reply>>();
  readonly rig: CodexRig;

  private constructor(readonly world: World, readonly project: string, readonly alice: Peer) {
    this.rig = new CodexRig(world, { project, script: (request) => this.#play(request) });
  }

  static async set(world: World, installFlags: string[] = []): Promise<Stage> {
    const project = await world.repo();
    const stage = new Stage(world, project, await Peer.register(world, "alice", { cwd: project }));
    linkIntoDotfiles(world, stage.rig.folder, ["config.toml", "AGENTS.md"]);
    await stage.alice.ok(["install", "codex", ...installFlags]);
    return stage;
  }

  get model() {
    return this.rig.model;
  }

  /** Runs steps that each leave a session idle for the next, and so stops at the first that fails. */
  stepsOf(t: Deno.TestContext, session: CodexSession, alias: string) {
    return async (name: string, body: () => Promise<unknown>) => {
      const passed = await t.step(name, async () => void await body().then(() => this.idle(alias)));
      if (!passed) throw new Error(`Codex shows:\n${(await session.capture()).replace(/\s*\n/g, "\n")}`);
    };
  }

  /** Has the model give this reply, once, to the next request that brings `cue`. Otherwise it says "ok". */
  on(cue: string, reply: Reply | ((fresh: string) => Reply | Promise<Reply>)) {
    this.#replies.set(cue, typeof reply === "function" ? reply : () => reply);
  }

  /** Keeps the model thinking about `cue`, until the function that this gives is called with its reply. */
  holdAt(cue: string): (reply: Reply) => void {
    const { promise, resolve } = Promise.withResolvers<Reply>();
    this.on(cue, () => promise);
    return resolve;
  }

  /** The rows of `list --all` that are Codex's. */
  async peers(): Promise<Json[]> {
    return (await this.alice.json(["list", "--all"])).filter((row: Json) => row.client_type === "codex");
  }

  /** Waits until a peer's row in the list passes a check, and gives that row. */
  peer(what: string, check: (row: Json) => unknown, deadlineMs?: number): Promise<Json> {
    return until(what, async () => (await this.peers()).find(check), deadlineMs);
  }

  /** Waits until a session is between turns, with a receiver. */
  idle(alias: string): Promise<Json> {
    return this.peer(`${alias} to be idle`, (row) => row.alias === alias && /is woken by/.test(row.wake.reason));
  }

  /** How far a message has come. */
  async stateOf({ message_id }: Json): Promise<string> {
    return (await this.alice.json(["trace", message_id])).copies[0].state;
  }

  /** Waits until a message is settled, and checks that it reached the model once. */
  async seenOnce(receipt: Json): Promise<ModelRequest> {
    const request = await this.model.waitFor(shown(receipt));
    await until(`"${receipt.content}" to be settled`, async () => /seen|answered/.test(await this.stateOf(receipt)));
    assert.equal(this.model.requestsWith(` id="${shown(receipt)}"`).length, 1);
    return request;
  }

  /** Waits for alice's next mail, and gives it as "sender: text". */
  async alicesMail(): Promise<string[]> {
    await until("mail for alice", async () => (await this.alice.peek()).length > 0);
    return (await this.alice.json(["poll-inbox"])).map((row: Json) => `${row.from_alias}: ${row.content}`);
  }

  /** Has a session answer with a hard text, in the form that its envelope gives, which must match `form`. */
  async answersSafely(alias: string, form: RegExp) {
    this.on("report, please", (fresh) => answerTo(envelopesIn(fresh).at(-1)!, HARD_TEXT));
    const { fresh } = await this.seenOnce(await this.alice.send(alias, "report, please"));
    assert.match(envelopesIn(fresh).at(-1)!.guidance, form);
    assert.deepEqual(await this.alicesMail(), [`${alias}: ${HARD_TEXT}`]);
    assert.equal(existsSync(`${this.project}/made`), false);
  }

  /** Has the one session ask for a command that runs on once it is approved, and checks what `list` says meanwhile. */
  async asksForApproval(session: CodexSession) {
    const cmd = "until rm release; do sleep 0.1; done";
    this.on("ask first", {
      tool: "exec_command",
      input: { cmd, sandbox_permissions: "require_escalated", justification: "May I?" },
    });
    await session.submit("ask first");
    await session.waitFor("May I?");
    await this.peer("it to wait", (row) => row.activity === "waiting_for_approval");
    await session.press("Enter");
    await this.peer("it to work", (row) => row.activity === "busy");
    Deno.writeTextFileSync(`${this.project}/release`, "");
  }

  /** Waits until the agent of a session id has another, and gives that. */
  async movedFrom(sessionId: string, alias: string): Promise<string> {
    const row = await this.peer("another thread", (row) => row.alias === alias && row.session_id !== sessionId);
    return row.session_id;
  }

  /** c2c's receivers, and the shells that hold a program for one. */
  receivers() {
    return processesOf(this.world).filter(({ command }) => /hook codex --receive|c2c-waker/.test(command));
  }

  #play({ fresh }: ModelRequest): Reply | Promise<Reply> {
    const [cue, reply] = [...this.#replies].find(([cue]) => fresh.includes(cue)) ?? ["", () => "ok"];
    this.#replies.delete(cue);
    return reply(fresh);
  }
}
