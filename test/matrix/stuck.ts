// What happens to an ask whose holder is a real client that gets no further.
import assert from "node:assert/strict";
import type { ToolCall } from "../rig/model.ts";
import { age, endDelay } from "../support/clock.ts";
import { answerTo } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";
import { type Agent, type ClientName, mailIn, type Swarm } from "./swarm.ts";

/** The clients that keep a failed request's text in their history, and so get no second copy of its mail. */
const KEEPS_TEXT: ClientName[] = ["claude", "codex", "opencode", "pi", "kimi", "copilot", "qwen", "kilo", "cline"];

/** A call that each client asks its person about, and words of that dialog. */
export const NEEDS_APPROVAL: Partial<Record<ClientName, [call: ToolCall, dialog: string]>> = {
  claude: [{ shell: "touch approved" }, "Do you want to proceed?"],
  codex: [
    { tool: "exec_command", input: { cmd: "true", sandbox_permissions: "require_escalated", justification: "May I?" } },
    "May I?",
  ],
  opencode: [{ tool: "read", input: { filePath: "/etc/passwd" } }, "Permission required"],
  pi: [{ shell: "touch approved" }, "Let it touch?"],
  hermes: [{ shell: "rm -rf approved" }, "Allow once"],
  kimi: [{ shell: "touch approved" }, "Run this command?"],
  grok: [{ shell: "chmod 600 approved" }, "always-approve mode"],
  kilo: [{ shell: "chmod 600 approved" }, "Permission required"],
  // By default it approves every tool, and waits only for the answer to a question.
  cline: [
    { tool: "ask_question", input: { question: "May I touch it?", options: ["Go ahead", "Leave it"] } },
    "Leave it",
  ],
  copilot: [{ shell: "touch approved" }, "Do you want to run"],
  qwen: [{ shell: "touch approved" }, "allow once"],
  gemini: [{ shell: "touch approved" }, "Allow once"],
};

/** One asker of one agent. */
export class Asker {
  private constructor(readonly world: World, readonly swarm: Swarm, readonly agent: Agent, readonly peer: Peer) {}

  static async of(world: World, swarm: Swarm, agent: Agent) {
    return new Asker(
      world,
      swarm,
      agent,
      await Peer.register(world, `asks-${agent.client}`, { cwd: swarm.tester.cwd }),
    );
  }

  /** The provider answers 429, then 401, and then recovers. */
  async outlastProvider() {
    const { world, agent, peer } = this, { model, alias, client } = agent;
    const question = this.swarm.token("question"), usual = model.script;
    let status: number | undefined = 429, hasAnswered = false;
    model.script = (request) => {
      if (status) return { status };
      const envelope = mailIn(request.full).find(({ body }) => body === question);
      if (!envelope || hasAnswered) return usual(request);
      hasAnswered = true;
      return answerTo(envelope, "the answer");
    };

    const { message_id } = await peer.json(["ask", alias, question]);
    assert.match((await this.#untilFailing("quota")).wake.reason, /is failing: .*quota/);
    status = 401;
    if (client === "gemini") {
      // Its turn waits at a dialog, whose first choice tries again.
      await agent.pane.waitFor("Usage limit reached");
      await agent.pane.press("Enter");
    }
    assert.match((await this.#untilFailing("authentication")).wake.reason, /is failing: .*authentication/);
    await this.#assertToldOnce(message_id, /failing: .*(quota|authentication)/);

    status = undefined;
    endDelay(world, alias);
    await this.swarm.approve(agent, "c2c reply");
    await until("the answer", async () => (await peer.peek()).includes("the answer"));
    await this.swarm.idle(agent);
    assert.deepEqual(await peer.poll(), ["the answer"]);
    const copies = mailIn(model.requests.at(-1)!.full).filter(({ body }) => body === question);
    if (KEEPS_TEXT.includes(client)) {
      // Qwen Code may report its idleness before its failure. That looks like Esc, after which mail comes as a repeat.
      assert.equal(copies.filter(({ attributes }) => client !== "qwen" || !attributes.repeat).length, 1);
    }
    model.script = usual;
  }

  /** The model makes a call that needs approval, and nobody answers the dialog. */
  async outlastDialog() {
    const { agent: { model, alias, client, pane }, peer } = this, [call, dialog] = NEEDS_APPROVAL[client]!;
    const question = this.swarm.token("question"), usual = model.script;
    model.script = (request) => request.fresh.includes(question) ? call : usual(request);

    const { message_id } = await peer.json(["ask", alias, question]);
    await pane.waitFor(dialog);
    await until(`${alias} to wait`, async () => (await this.#row()).activity === "waiting_for_approval");
    assert.match((await peer.ok(["approval-list"])).stdout, new RegExp(alias));
    await this.#assertToldOnce(message_id, /waiting for its person's approval/);
    assert.ok((await pane.capture()).includes(dialog));
  }

  async #row() {
    return (await this.peer.json(["list", "--match", this.agent.alias]))[0];
  }

  async #untilFailing(kind: string) {
    let row;
    const hasFailed = async () => (row = await this.#row()).activity === "failing" && row.failure.kind === kind;
    await until("a failure", hasFailed).catch((cause) =>
      Promise.reject(new Error(`Not ${kind}: ${JSON.stringify(row)}`, { cause }))
    );
    return row;
  }

  async #assertToldOnce(askId: string, cause: RegExp) {
    const { world, peer, agent: { alias } } = this;
    assert.deepEqual(await peer.peek(), []);
    await until("the notice", async () => (age(world, alias, 61), (await peer.peek()).length > 0));
    age(world, alias, 61);
    const persons = (await peer.json(["peek-inbox", "--alias", "human"])).map(({ content }) => content);
    for (const notices of [await peer.poll(), persons.filter((text) => text.includes(askId))]) {
      assert.equal(notices.length, 1, notices.join("\n"));
      assert.match(notices[0], cause);
      assert.ok(notices[0].includes(`${alias} is stuck`) && notices[0].includes(`c2c delegate ${askId} ALIAS`));
    }
  }
}
