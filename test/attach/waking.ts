// What every client with a plugin must show, as steps in one real session.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ModelRequest, Reply, ScriptedModel } from "../rig/model.ts";
import type { Pane } from "../rig/tmux.ts";
import { endDelay } from "../support/clock.ts";
import { answerTo, envelopesIn, HARD_TEXT } from "../support/envelopes.ts";
import { filesHolding, stateHome } from "../support/layout.ts";
import type { Json, Peer } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";

/** A client's TUI. */
export interface Agent extends Pane {
  model: ScriptedModel;
  submit(line: string): Promise<void>;
  interrupt(): Promise<void>;
}

/** An agent, and the peer `ann` that writes to it. */
export class Conversation {
  /** Longer than a plugin waits for any answer but a tool's. */
  blockingMs = 16_000;

  private constructor(readonly world: World, readonly ann: Peer, readonly agent: Agent, readonly alias: string) {}

  /** Waits until the agent has joined the bus. */
  static async with(world: World, ann: Peer, agent: Agent): Promise<Conversation> {
    const row = await until("the agent to join", async () => {
      return (await ann.json(["list"])).find((row: Json) => row.alive && row.pid === agent.pid);
    });
    return new Conversation(world, ann, agent, row.alias);
  }

  send(body: string, ...flags: string[]): Promise<Json> {
    return this.ann.send(this.alias, body, ...flags);
  }

  /** Makes the model reply so to the first request that brings `text`. */
  on(text: string, reply: (request: ModelRequest) => Reply | Promise<Reply>) {
    const { model } = this.agent;
    const rest = model.script;
    let isSpent = false;
    model.script = (request) => {
      if (isSpent || !request.fresh.includes(text)) return rest(request);
      isSpent = true;
      return reply(request);
    };
  }

  /** Sends mail, waits until the model has it and the turn is over, and gives the request that brought it. */
  async wake(body: string, ...flags: string[]): Promise<ModelRequest> {
    const receipt = await this.send(body, ...flags);
    const request = await this.agent.model.waitFor(body);
    await this.untilSeen(receipt);
    await this.untilIdle();
    return request;
  }

  async stateOf({ message_id }: Json): Promise<string> {
    return (await this.ann.json(["trace", message_id])).copies[0].state;
  }

  async untilSeen(receipt: Json) {
    await until("the mail to be settled", async () => ["seen", "answered"].includes(await this.stateOf(receipt)));
  }

  async row(): Promise<Json> {
    return (await this.ann.json(["list", "--all"])).find((row: Json) => row.alias === this.alias);
  }

  async untilIdle() {
    await until("the turn to end", async () => /woken by/.test((await this.row()).wake.reason));
  }

  async untilActivity(activity: string) {
    await until(`it to show as ${activity}`, async () => (await this.row()).activity === activity);
  }

  /** How often the newest request holds `text`, in the whole conversation. */
  timesSeen(text: string): number {
    return this.agent.model.requests.at(-1)!.full.split(text).length - 1;
  }

  /** Has the model run a command that goes on until the function that this gives is called. */
  async startLongTool(cue: string): Promise<() => void> {
    // OpenCode asks before a command names its own folder by way of a link.
    const gate = join(Deno.realPathSync(this.ann.cwd), crypto.randomUUID());
    this.on(cue, () => ({ shell: `touch ${gate}.up; until [ -e ${gate} ]; do sleep 0.05; done; echo tool-finished` }));
    await this.agent.submit(cue);
    await this.agent.waitFor(() => existsSync(`${gate}.up`));
    return () => Deno.writeTextFileSync(gate, "");
  }

  /** The pids of the `c2c attach` processes that the agent started. */
  async attachPids(): Promise<number[]> {
    const { stdout } = await this.world.run(["ps", "-ww", "-o", "pid=,args=", "--ppid", String(this.agent.pid)]);
    return stdout.split("\n").filter((line) => / attach \w+$/.test(line)).map((line) => parseInt(line));
  }

  /** Runs c2c as the agent's session. */
  async asAgent(...args: string[]) {
    await this.ann.ok(args, { env: { C2C_MCP_SESSION_ID: (await this.row()).session_id } });
  }
}

/** Runs one step of a test. A failure ends the test, since each step builds on those before. */
export async function step(t: Deno.TestContext, name: string, body: () => Promise<void>) {
  assert.ok(await t.step(name, body), `"${name}" failed`);
}

/** The steps for a session that was launched and has had nothing typed, in the order in which they must run. */
export const WAKING: Record<string, (talk: Conversation) => Promise<void>> = {
  async "wakes before anything was typed, and answers by shell and as its envelope says"(talk) {
    talk.on("first question", ({ fresh }) => [
      { shell: "c2c send ann 'by shell'" },
      answerTo(envelopesIn(fresh)[0], HARD_TEXT),
    ]);
    const request = await talk.wake("first question");
    assert.ok(request.full.includes(`You are "${talk.alias}" on c2c`));
    const answers = (await talk.ann.json(["poll-inbox"])).map((row: Json) => `${row.from_alias}: ${row.content}`);
    assert.deepEqual(answers.sort(), [`${talk.alias}: ${HARD_TEXT}`, `${talk.alias}: by shell`]);
    assert.equal(existsSync(join(talk.ann.cwd, "made")), false);
    assert.doesNotMatch(await talk.agent.waitFor("c2c · ann: first question"), /<c2c|action_after/);
    assert.ok(!talk.agent.model.requests.at(-1)!.full.includes("ann: first question"));
  },

  async "runs the other tools by name with no dialog, but none that needs approval"(talk) {
    const { model } = talk.agent, more = (input: Json) => ({ tool: "c2c_more", input });
    await talk.ann.ok(["retract", (await talk.send("taken back", "--note")).message_id]);
    talk.on("use the rest", ({ fresh }) => [
      more({}),
      more({ name: "set_task", arguments: { task: "by name" } }),
      more({ name: "set_dnd", arguments: { on: true } }),
      { tool: "c2c_send", input: { to_alias: "ann", content: "a secret", ephemral: true } },
      { tool: "c2c_reply", input: { id: Number(envelopesIn(fresh)[0].attributes.id), content: "done so" } },
    ]);
    await talk.ann.ok(["ask", talk.alias, "use the rest"]);
    const { toolResults, full } = await model.waitFor("Did you mean ephemeral?");
    await talk.untilIdle();

    assert.match(toolResults.join(), /send_all \{[^]*set_dnd needs your user's approval[^]*acked/);
    assert.doesNotMatch(toolResults.join(), /spawn_|done so/);
    assert.ok(!full.includes("taken back"));
    assert.equal((await talk.row()).task, "by name");
    assert.deepEqual(await talk.ann.poll(), ["done so"]);
  },

  async "leaves a draft untouched"(talk) {
    await talk.agent.type("half a tho");
    await talk.agent.waitFor("half a tho");
    assert.ok(!(await talk.wake("past the draft")).full.includes("half a tho"));
    await talk.agent.submit("ught");
    await talk.agent.model.waitFor("half a thought");
    await talk.untilIdle();
  },

  async "gives mail once, after the running tool, which it does not cut short"(talk) {
    const finishTool = await talk.startLongTool("work a while");
    const receipt = await talk.send("during the tool");
    finishTool();
    assert.match((await talk.agent.model.waitFor("during the tool")).toolResults.join(), /tool-finished/);
    await talk.untilSeen(receipt);
    await talk.wake("after the work");
    assert.equal(talk.timesSeen("during the tool"), 1);
  },

  async "takes a burst of ten in two turns"(talk) {
    const { model } = talk.agent;
    const before = model.requests.length;
    const sent = Promise.withResolvers<string>();
    talk.on("burst-0.", () => sent.promise);
    const receipts = [];
    for (let index = 0; index < 10; index++) receipts.push(await talk.send(`burst-${index}.`));
    sent.resolve("ok");
    for (const receipt of receipts) await talk.untilSeen(receipt);
    await talk.untilIdle();
    assert.ok(model.requests.length - before <= 2, `${model.requests.length - before} requests`);
    for (let index = 0; index < 10; index++) assert.equal(talk.timesSeen(`burst-${index}.`), 1);
  },

  async "loses nothing to Esc, in a tool or while the model thinks, and puts that mail off"(talk) {
    const isPutOff = async (receipt: Json) => {
      const { state, reason } = (await talk.ann.json(["trace", receipt.message_id])).copies[0];
      return state === "stored" && /starts no turn for a minute/.test(reason);
    };
    await talk.startLongTool("work for ever");
    talk.on("sent into a tool", () => new Promise(() => {}));
    const first = await talk.send("sent into a tool");
    await talk.agent.interrupt();
    await talk.agent.model.waitFor("sent into a tool");
    assert.equal(await talk.stateOf(first), "handed");

    await talk.agent.interrupt();
    await until("the mail to be put off", () => isPutOff(first));
    const requests = talk.agent.model.requests.length;
    await new Promise((resolve) => setTimeout(resolve, 2500));
    assert.equal(talk.agent.model.requests.length, requests);
    endDelay(talk.world, talk.alias);
    await talk.untilSeen(first);
    await talk.untilIdle();
  },

  async "blocks in a tool for longer than any other request may take, and gives that up at Esc"(talk) {
    const input = { name: "wait_for_message", arguments: { from: "ann", timeout_sec: 100 } };
    talk.on("wait for ann", () => ({ tool: "c2c_more", input }));
    await talk.agent.submit("wait for ann");
    await until("the wait", async () => (await talk.row()).waits.length > 0);
    const pids = await talk.attachPids();
    await new Promise((resolve) => setTimeout(resolve, talk.blockingMs));
    await talk.agent.interrupt();
    await talk.untilActivity("idle");
    assert.match((await talk.wake("after the wait")).fresh, /<c2c event="message"[^]*after the wait/);
    assert.deepEqual(await talk.attachPids(), pids);
  },

  async "takes a failed request for no proof, and gets its mail to the model after all"(talk) {
    const answer = Promise.withResolvers<string>();
    talk.on("into a failure", () => answer.promise);
    talk.on("into a failure", () => ({ status: 400 }));
    const receipt = await talk.send("into a failure");
    // Either the client tries again, or c2c does.
    await until("a second request", () => talk.agent.model.requestsWith("into a failure")[1]);
    assert.equal(await talk.stateOf(receipt), "handed");
    answer.resolve("ok");
    await talk.untilSeen(receipt);
    await talk.untilIdle();
  },

  async "keeps a note and a room post for the next turn, and wakes for a mention"(talk) {
    await talk.ann.ok(["rooms", "join", "lounge"]);
    await talk.asAgent("rooms", "join", "lounge");
    assert.equal((await talk.send("a deferrable note", "--deferrable")).wake.expected, false);
    await talk.ann.ok(["rooms", "send", "lounge", "an ordinary post"]);
    await talk.agent.submit("typed by the person");
    const { fresh } = await talk.agent.model.waitFor("a deferrable note");
    assert.ok(fresh.includes("typed by the person") && fresh.includes("an ordinary post"));
    await talk.untilIdle();

    talk.on("a word with", ({ fresh }) => answerTo(envelopesIn(fresh)[0], "heard in the room"));
    await talk.ann.ok(["rooms", "send", "lounge", `a word with @${talk.alias}`]);
    await talk.agent.model.waitFor("a word with");
    await talk.untilIdle();
    assert.equal(talk.timesSeen("a deferrable note"), 1);
    assert.equal((await talk.ann.json(["rooms", "history", "lounge"])).at(-1).content, "heard in the room");
    await talk.ann.poll();
  },

  async "holds mail back during do-not-disturb, and keeps no trace of an ephemeral body"(talk) {
    await talk.asAgent("dnd", "on");
    const receipt = await talk.send("a fleeting secret", "--ephemeral");
    await talk.agent.submit("typed in peace");
    assert.ok(!(await talk.agent.model.waitFor("typed in peace")).full.includes("a fleeting secret"));
    assert.equal(await talk.stateOf(receipt), "stored");
    await talk.asAgent("dnd", "off");
    await talk.agent.model.waitFor("a fleeting secret");
    await talk.untilSeen(receipt);
    await talk.untilIdle();
    assert.deepEqual(filesHolding(stateHome(talk.world), "a fleeting secret"), []);
  },

  async "starts c2c again when that is killed"(talk) {
    const pids = await talk.attachPids();
    assert.equal(pids.length, 1);
    Deno.kill(pids[0]!, "SIGKILL");
    await talk.wake("after the\u2028crash");
  },
};

/** Kills the agent outright, and checks that it shows as dead and leaves no c2c behind. */
export async function assertDiesCleanly(talk: Conversation) {
  const pids = await talk.attachPids();
  assert.notDeepEqual(pids, []);
  await talk.agent.kill();
  await until("the peer to show as dead", async () => (await talk.row()).alive === false, 5000);
  await until("c2c to leave", async () => {
    const { stdout } = await talk.world.run(["ps", "-o", "stat=", "-p", pids.join()]);
    return !/^[^Z\s]/m.test(stdout);
  });
}

/** Has a session compact its context with `command`, after which it must be told again what it waits on. */
export async function assertRecapAfter(talk: Conversation, { command, done }: { command: string; done: RegExp }) {
  await talk.asAgent("ask", "ann", "an ask from before");
  await talk.agent.submit(command);
  await talk.agent.waitFor(done);
  await talk.untilIdle();

  await talk.agent.submit("after the compaction");

  assert.match((await talk.agent.model.waitFor("You are waiting on 1 ask")).fresh, /to ann: \\?"an ask from before/);
  await talk.untilIdle();
  await talk.ann.ok(["ack", (await talk.ann.json(["asks"]))[0].message_id, "closed now"]);
  await talk.agent.model.waitFor("closed now");
  await talk.untilIdle();
}
