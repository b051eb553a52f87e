import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { ClaudeRig } from "../rig/claude.ts";
import { ClineRig } from "../rig/cline.ts";
import { CodexRig } from "../rig/codex.ts";
import { CopilotRig } from "../rig/copilot.ts";
import { GeminiRig } from "../rig/gemini.ts";
import { GrokRig } from "../rig/grok.ts";
import { HermesRig } from "../rig/hermes.ts";
import { KiloRig } from "../rig/kilo.ts";
import { KimiRig } from "../rig/kimi.ts";
import type { ModelRequest, Reply, ScriptedModel } from "../rig/model.ts";
import { needs } from "../rig/needs.ts";
import { OpenCodeRig } from "../rig/opencode.ts";
import { PiRig } from "../rig/pi.ts";
import { QwenRig } from "../rig/qwen.ts";
import { type Pane, Tmux } from "../rig/tmux.ts";
import { answerTo, envelopesIn, HARD_TEXT } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";

export const CLIENTS = [
  "claude",
  "codex",
  "opencode",
  "pi",
  "hermes",
  "kimi",
  "grok",
  "gemini",
  "copilot",
  "qwen",
  "kilo",
  "cline",
] as const;
export type ClientName = (typeof CLIENTS)[number];
export const ALL_REAL = needs(...CLIENTS, "node", "tmux", "git", "ps");

/** The clients that no install can let run `c2c send` unasked, with the words of their dialog. */
export const ASKS_FIRST: Partial<Record<ClientName, string>> = { kimi: "Run this command?" };

// How long a client has to show that it can be woken before anything is typed.
const BEFORE_A_PROMPT_MS = 12_000;

const START_OPTIONS: Partial<Record<ClientName, object>> = {
  // Left alone, it tries a failing request for minutes before it tells of that.
  claude: { env: { CLAUDE_CODE_MAX_RETRIES: "1" } },
  pi: { args: ["--extension", fileURLToPath(new URL("../pi/asking_extension.js", import.meta.url))] },
};

/** A real client at its terminal. */
export interface Agent {
  client: ClientName;
  alias: string;
  pane: Pane & { submit(line: string): Promise<void> };
  model: ScriptedModel;
  /** It woke for mail before anything was typed. */
  wokeUnprompted: boolean;
  /** What wakes it, in c2c's words. */
  route: string;
}

/** Gemini CLI and Qwen Code write the brackets in a hook's text as entities. */
export function mailIn(text: string) {
  return envelopesIn(text.replaceAll("&lt;", "<").replaceAll("&gt;", ">"));
}

function pong(number: string) {
  return `${HARD_TEXT}\npong ${number}`;
}

function lastLine(body: string) {
  return body.split("\n").at(-1);
}

/** What the answer to a ping waits for, by the ping's text. */
const answerGates = new Map<string, () => Promise<unknown>>();

/**
 * The one model of them all. `order: COMMAND` is run, `ping N` is answered as its envelope says, and whatever else
 * comes is repeated on the screen.
 */
async function script({ fresh, full, toolResults }: ModelRequest): Promise<Reply> {
  const mail = mailIn(fresh);
  for (const { body } of mail) await answerGates.get(body)?.();
  const calls = mail.flatMap((envelope) =>
    envelope.body.startsWith("order: ")
      ? { shell: envelope.body.slice(7) }
      : envelope.body.startsWith("ping ")
      ? answerTo(envelope, pong(envelope.body.slice(5)))
      : []
  );
  if (calls.length > 0) return calls;
  const answered = toolResults.length > 0
    ? mailIn(full).findLast(({ body }) => /^(ping|order:) /.test(body))
    : undefined;
  const words = [
    answered?.body.startsWith("ping ") && `Answered ${answered.body.slice(5)}.`,
    ...mail.map(({ body }) => `Heard ${lastLine(body)}.`),
  ];
  return words.filter(Boolean).join(" ") || "Done.";
}

/** Real clients in one repository and one home, each set up by `c2c install` and started plainly. */
export class Swarm {
  #serial = 1000;

  private constructor(
    readonly tester: Peer,
    readonly open: (client: ClientName, cwd?: string) => Promise<Pick<Agent, "pane" | "model">>,
  ) {}

  static async install(world: World, repo?: string): Promise<Swarm> {
    const cwd = repo ?? await world.repo();
    const tmux = new Tmux(world);
    const codex = new CodexRig(world, { project: cwd, script, tmux });
    const rigs = {
      claude: new ClaudeRig(world, tmux),
      opencode: new OpenCodeRig(world, tmux),
      pi: new PiRig(world, tmux),
      hermes: new HermesRig(world, tmux),
      kimi: new KimiRig(world, tmux),
      grok: new GrokRig(world, tmux),
      kilo: new KiloRig(world, tmux),
      cline: new ClineRig(world, tmux),
      gemini: new GeminiRig(world, tmux),
      copilot: new CopilotRig(world, tmux),
      qwen: new QwenRig(world, tmux),
    };
    const tester = await Peer.register(world, "tester", { cwd, env: { PATH: codex.env.PATH } });
    for (const client of CLIENTS) await tester.ok(["install", client, ...client === "kilo" ? ["--global"] : []]);
    return new Swarm(tester, async (client, folder = cwd) => {
      if (client === "codex") return { pane: await codex.start({ cwd: folder }), model: codex.model };
      const pane = await rigs[client].start({ cwd: folder, script, ...START_OPTIONS[client] });
      return { pane, model: pane.model };
    });
  }

  /** Starts a client and wakes it once, typing a first prompt only if it cannot be woken without. */
  async start(
    client: ClientName,
    { timeoutMs = BEFORE_A_PROMPT_MS, cwd }: { timeoutMs?: number; cwd?: string } = {},
  ): Promise<Agent> {
    const before = new Set((await this.tester.json(["list", "--all"])).map(({ alias }) => alias));
    const { pane, model } = await this.open(client, cwd);
    const wakeable = async () =>
      (await this.tester.json(["list"])).find((row) =>
        row.client_type === client && !before.has(row.alias) && / is woken by /.test(row.wake.reason)
      );
    const early = await until("a wake route", wakeable, timeoutMs).catch(() => undefined);
    if (!early) {
      await pane.submit("Hello");
      await pane.waitFor("Done.");
    }
    const { alias, wake } = early ?? await until(`${client} to be wakeable`, wakeable);
    const agent = {
      client,
      alias,
      pane,
      model,
      wokeUnprompted: Boolean(early),
      route: wake.reason.split(" is woken by ")[1],
    };
    const hello = this.token("hello");
    await this.tester.send(alias, hello);
    await this.heard(agent, hello);
    return agent;
  }

  /** Words that no other message has. */
  token(word: string): string {
    return `${word} ${this.#serial++}`;
  }

  /** Has an agent's model run a command in its own shell. */
  async order(agent: Agent, command: string) {
    await this.idle(agent);
    await this.tester.send(agent.alias, `order: ${command}`);
    await this.approve(agent, command);
  }

  /** One agent writes to another, which wakes and answers; the first then hears the answer. */
  async exchange(from: Agent, to: Agent) {
    const ping = this.token("ping"), number = ping.slice(5);
    // A quicker answer would join the asker's turn, and prove no wake.
    answerGates.set(ping, () => this.idle(from).catch(() => {}));
    await this.idle(to);
    await this.order(from, `c2c send ${to.alias} "${ping}"`);
    await this.approve(to, "c2c reply");
    await to.pane.waitFor(`Answered ${number}.`);
    assert.equal(this.timesSeen(to, ping), 1);
    await this.heard(from, pong(number));
  }

  /** Plays the person for a client that asks before every command. Any other must go on by itself. */
  async approve({ client, pane }: Agent, command: string) {
    const dialog = ASKS_FIRST[client];
    if (!dialog) return;
    await pane.waitFor((screen) => screen.split(dialog)[1]?.includes(command) ?? false);
    await pane.press("Enter");
    await pane.waitFor((screen) => !screen.split(dialog)[1]?.includes(command));
  }

  /** Waits until a message is on an agent's screen, having reached its model once. */
  async heard(agent: Agent, body: string) {
    await agent.pane.waitFor(`Heard ${lastLine(body)}.`);
    assert.equal(this.timesSeen(agent, body), 1);
    await this.idle(agent);
  }

  timesSeen({ model, alias }: Agent, body: string): number {
    return model.requests.flatMap(({ fresh }) => mailIn(fresh))
      .filter((mail) => mail.body === body && mail.attributes.to.split("#")[0] === alias).length;
  }

  /** Waits until an agent's turn is over. */
  idle({ alias }: Agent) {
    return until(
      `${alias} to be idle`,
      async () =>
        (await this.tester.json(["list", "--match", alias])).some((row) =>
          row.alias === alias && row.activity === "idle"
        ),
    );
  }

  /** Waits until an agent has this message unread. */
  holds({ alias }: Agent, body: string) {
    return until(
      `${alias} to hold "${body}"`,
      async () => (await this.tester.json(["peek-inbox", "--alias", alias])).find((row) => row.content === body),
    );
  }
}
