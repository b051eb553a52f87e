import assert from "node:assert/strict";
import type { ModelRequest, Reply, ScriptedModel } from "../rig/model.ts";
import type { Pane } from "../rig/tmux.ts";
import { endDelay } from "../support/clock.ts";
import { shown } from "../support/envelopes.ts";
import { type Json, Peer } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";

/** A real client in a pane, as its rig gives it. */
export interface Session extends Pane {
  model: ScriptedModel;
  submit(line: string): Promise<void>;
  draft(): Promise<string>;
}

/** One client with c2c installed, in a repository where alice runs too. */
export class Stage {
  readonly #replies = new Map<string, Reply | Promise<Reply>>();

  private constructor(readonly world: World, readonly project: string, readonly alice: Peer) {}

  static async set(world: World, ...install: string[]): Promise<Stage> {
    const project = await world.repo();
    const stage = new Stage(world, project, await Peer.register(world, "alice", { cwd: project }));
    await stage.alice.ok(["install", ...install]);
    world.defer(() => until("receivers to leave", () => stage.receivers().length === 0));
    return stage;
  }

  /** Plays the model: it gives each reply of {@link on} once, and otherwise says "ok". */
  readonly script = ({ fresh }: ModelRequest): Reply | Promise<Reply> => {
    const [cue, reply] = [...this.#replies].find(([cue]) => fresh.includes(cue)) ?? ["", "ok"];
    this.#replies.delete(cue);
    return reply;
  };

  on(cue: string, reply: Reply | Promise<Reply>) {
    this.#replies.set(cue, reply);
  }

  /** Keeps the model thinking about `cue`, until the function that this gives is called with its reply. */
  holdAt(cue: string): (reply: Reply) => void {
    const { promise, resolve } = Promise.withResolvers<Reply>();
    this.on(cue, promise);
    return resolve;
  }

  /** Runs steps that each leave a session idle for the next, and so stops at the first that fails. */
  stepsOf(t: Deno.TestContext, session: Pane, alias: string) {
    return async (name: string, body: () => Promise<unknown>) => {
      const passed = await t.step(name, async () => void await body().then(() => this.idle(alias)));
      if (!passed) throw new Error(`The pane shows:\n${(await session.capture()).replace(/\s*\n/g, "\n")}`);
    };
  }

  /** Everyone but alice. */
  async peers(): Promise<Json[]> {
    return (await this.alice.json(["list", "--all"])).filter((row: Json) => row.alias !== "alice");
  }

  /** Waits until a peer's row in the list passes a check, and gives that row. */
  async peer(what: string, check: (row: Json) => unknown): Promise<Json> {
    let rows: Json[] = [];
    return await until(what, async () => (rows = await this.peers()).find(check)).catch((cause) => {
      throw new Error(`Gave up waiting for ${what}: ${JSON.stringify(rows)}`, { cause });
    });
  }

  /** Waits until a session is between turns, with a receiver. */
  idle(alias: string): Promise<Json> {
    return this.peer(`${alias} to be idle`, (row) => row.alias === alias && /is woken by/.test(row.wake.reason));
  }

  /** What `trace` says of a message. */
  async trace({ message_id }: Json): Promise<Json> {
    return (await this.alice.json(["trace", message_id])).copies[0];
  }

  /** Waits until `trace` gives this reason for a message, which must not have been handed over. */
  async heldBack(receipt: Json, reason: RegExp) {
    let last: Json;
    await until(`${reason}`, async () => reason.test((last = await this.trace(receipt)).reason)).catch((cause) => {
      throw new Error(`trace never said ${reason}, but ${JSON.stringify(last)}`, { cause });
    });
    assert.equal(last.state, "stored");
  }

  /** Waits until a message is settled, and checks that it reached the model once. */
  async seenOnce(model: ScriptedModel, receipt: Json): Promise<ModelRequest> {
    const request = await model.waitFor(shown(receipt));
    await until(
      `"${receipt.content}" to be settled`,
      async () => /seen|answered/.test((await this.trace(receipt)).state),
    );
    assert.equal(model.requests.at(-1)!.full.split(` id="${shown(receipt)}"`).length, 2);
    return request;
  }

  /** Waits for alice's next mail, and gives it as "sender: text". */
  async alicesMail(): Promise<string[]> {
    await until("mail for alice", async () => (await this.alice.peek()).length > 0);
    return (await this.alice.json(["poll-inbox"])).map((row: Json) => `${row.from_alias}: ${row.content}`);
  }

  /** c2c's receivers. */
  receivers() {
    return processesOf(this.world).filter(({ command }) => / --receive$/.test(command));
  }

  /** Kills the receivers, and waits until they are gone. */
  async killReceivers() {
    for (const { pid } of this.receivers()) Deno.kill(pid, "SIGKILL");
    await until("receivers to die", () => this.receivers().length === 0);
  }
}

interface Scene {
  stage: Stage;
  session: Session;
  alias: string;
  /** What the client asks before a command. */
  dialog: string;
  /** The payload of a hook that says that a turn was cut short. */
  falseEnd: object;
}

/** The steps that show a nudge keeping out of a person's way. */
export async function keepsOutOfTheWay(
  step: ReturnType<Stage["stepsOf"]>,
  { stage, session, alias, dialog, falseEnd }: Scene,
) {
  const { alice, project } = stage, { model, tmux } = session;

  await step("leaves an approval dialog open and unanswered, and delivers once it has closed", async () => {
    stage.on("make a file", { shell: "touch approved" });
    await session.submit("make a file");
    await session.waitFor(dialog);
    const receipt = await alice.send(alias, "during the dialog");
    await stage.heldBack(receipt, /is working|dialog|approval/);
    await stage.killReceivers();
    // The screen is the last guard, so hooks are now made to say idle.
    const { session_id, pid, client_type } = await stage.peer(alias, (row) => row.alias === alias);
    const stdin = JSON.stringify({ session_id, ...falseEnd });
    await stage.world.c2c(["hook", client_type], { stdin, env: { C2C_MCP_CLIENT_PID: `${pid}` } });
    endDelay(stage.world, alias);
    const env = { TMUX: `${tmux.socket},1,0` };
    const looked = await alice.json(["deliver", "wake-watch", "-a", alias, "--once"], { env });
    assert.match(looked.reason, /a dialog is open/);

    assert.match(await session.capture(), new RegExp(dialog));
    assert.throws(() => Deno.statSync(`${project}/approved`));
    await session.press("Enter");
    await stage.seenOnce(model, receipt);
    Deno.statSync(`${project}/approved`);
  });

  await step("leaves a draft as it is, and delivers once it has gone", async () => {
    await session.type("half a thought");
    await session.waitFor("half a thought");
    const receipt = await alice.send(alias, "during the draft");
    await stage.heldBack(receipt, /a draft is in its composer/);
    assert.equal(await session.draft(), "half a thought");
    await session.press("C-u");
    assert.doesNotMatch((await stage.seenOnce(model, receipt)).full, /half a thought/);
  });

  await step("leaves copy mode on, and delivers once it is off", async () => {
    await tmux.run(["copy-mode", "-t", session.id]);
    const receipt = await alice.send(alias, "during copy mode");
    await stage.heldBack(receipt, /copy mode/);
    assert.equal(await tmux.run(["display", "-p", "-t", session.id, "#{pane_in_mode}"]), "1\n");
    assert.equal(await session.draft(), "");
    await tmux.run(["send-keys", "-t", session.id, "-X", "cancel"]);
    await stage.seenOnce(model, receipt);
  });

  await step("types nothing in shell mode", async () => {
    await session.type("!");
    await session.waitFor("shell mode");
    const receipt = await alice.send(alias, "during shell mode");
    await stage.heldBack(receipt, /composer is not to be seen/);
    await session.press("Escape");
    await stage.seenOnce(model, receipt);
  });
}
