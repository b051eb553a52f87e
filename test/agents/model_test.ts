// Takes about 10 s on 1.1 cores.
// Random histories on two machines with two projects each, checked against a model of who each message is for.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import type { Peer } from "../support/peer.ts";
import { type Machine, pairedMachines, Relay } from "../support/relay.ts";
import { until } from "../support/world.ts";
import { rowsIn, start, untilReported } from "./stage.ts";

const SEEDS = Deno.env.get("C2C_MODEL_SEEDS")?.split(",").map(Number) ?? [1];
const STEPS = 220, ALIASES = ["lead", "bob", "cat"];

interface Place {
  machine: Machine;
  project: string;
  cwd: string;
}

interface Agent {
  place: Place;
  alias: string;
  session?: Peer;
  /** Set once another agent has taken its alias, and so has become it. */
  continuedBy?: Agent;
}

interface Letter {
  id: string;
  from: Agent;
  to: Agent;
  isAsk: boolean;
  /** The name that it is signed with, as its recipient sees that. */
  signature?: string;
  times: number;
}

function current(agent: Agent): Agent {
  return agent.continuedBy ? current(agent.continuedBy) : agent;
}

class Model {
  readonly letters = new Map<string, Letter>();
  readonly done = new Set<string>();
  agents: Agent[] = [];
  isCut = false;

  constructor(readonly places: Place[], readonly dice: number[]) {}

  pick<T>(choices: readonly T[]): T | undefined {
    return choices[this.dice.pop()! % choices.length];
  }

  running() {
    return this.agents.filter(({ session }) => session);
  }

  holder(place: Place, alias: string) {
    return this.agents.find((agent) => agent.place === place && agent.alias === alias);
  }

  async start(place = this.pick(this.places)!, alias = this.pick(ALIASES)!) {
    let agent = this.holder(place, alias);
    if (agent?.session) return;
    this.done.add(agent ? "restart" : "start");
    if (!agent) this.agents.push(agent = { place, alias });
    agent.session = await start(place.machine.world, alias, place.cwd);
  }

  async kill() {
    const agent = this.pick(this.running());
    await agent?.session?.kill();
    if (agent) agent.session = undefined;
  }

  async sweep() {
    const { machine, cwd } = this.pick(this.places)!;
    const { dropped_regs } = await machine.json(["sweep"], { cwd, env: { C2C_OFFLINE_MAIL_TTL_S: "0" } });
    if (dropped_regs.length > 0) this.done.add("sweep");
  }

  async rename() {
    const agent = this.pick(this.running()), alias = this.pick(ALIASES)!;
    const holder = agent && this.holder(agent.place, alias);
    if (!agent || holder?.session) return;
    await agent.session!.ok(["rename", alias]);
    this.done.add(holder ? "takeover" : "rename");
    if (holder) holder.continuedBy = agent;
    this.agents = this.agents.filter((other) => other !== holder);
    agent.alias = alias;
  }

  async cut() {
    await this.places[0].machine.ok(["relay", this.isCut ? "connect" : "disconnect"]);
    this.isCut = !this.isCut;
  }

  /** Writes by name, to a running agent of the writer's project on either machine. */
  async write() {
    const from = this.pick(this.running());
    const to = this.pick(
      this.running().filter((other) => other !== from && other.place.project === from.place.project),
    );
    if (!from || !to || (from.place !== to.place && this.isCut)) return;
    const isAsk = this.pick([true, false])!, command = isAsk ? "ask" : "send";
    if (from.place === to.place) return await this.post({ from, to, isAsk }, [command, to.alias]);
    await untilReported(from.place.machine, to.session!, to.alias);
    await this.post({ from, to, isAsk }, [command, `${to.alias}@${to.place.machine.name}`]);
  }

  /** Writes to another project of the same machine, where the writer is likely to have a namesake. */
  async writeAcross() {
    const from = this.pick(this.running());
    const to = this.pick(
      this.running().filter(({ place }) => place !== from.place && place.machine === from.place.machine),
    );
    if (from && to) await this.post({ from, to, isAsk: false }, ["send", "--session", to.session!.sessionId]);
  }

  /** Answers any message that an agent has ever read, under the name that it was signed with. */
  async reply() {
    const letter = this.pick(
      [...this.letters.values()].filter(({ from, to, times }) =>
        times && current(to).session && current(to) !== current(from)
      ),
    );
    if (!letter) return;
    const [from, to] = [current(letter.to), current(letter.from)];
    const command = letter.isAsk ? ["ack", letter.id] : ["send", "--reply-to", letter.id, letter.signature!];
    letter.isAsk = false;
    if (!letter.signature!.startsWith(to.alias)) this.done.add("reply to a former name");
    if (from.place.machine !== to.place.machine && !to.session) this.done.add("reply to an ended agent elsewhere");
    await this.post({ from, to, isAsk: false }, command);
  }

  async post(letter: Pick<Letter, "from" | "to" | "isAsk">, command: string[]) {
    const text = `letter ${this.letters.size}`;
    const { message_id } = await letter.from.session!.json([...command, text]);
    this.letters.set(text, { ...letter, id: message_id, times: 0 });
  }

  async read(agent = this.pick(this.running())) {
    for (const { content, from_alias } of await agent?.session?.json(["poll-inbox"]) ?? []) {
      const letter = this.letters.get(content);
      assert.ok(letter || /has ended without/.test(content), content);
      if (!letter) continue;
      assert.ok(current(letter.to) === agent, `${content} went to ${agent!.alias} in ${agent!.place.cwd}`);
      Object.assign(letter, { signature: from_alias, times: letter.times + 1 });
    }
  }
}

const ACTIONS = [
  ...["start", "start", "start", "kill", "kill", "sweep", "rename", "rename", "cut"],
  ...["write", "write", "write", "write", "writeAcross", "reply", "reply", "reply", "reply", "read", "read", "read"],
];

for (const seed of SEEDS) {
  scenario(`every message reaches the agent that it was for, once (seed ${seed})`, async (world) => {
    const { laptop, server } = await pairedMachines(world, await Relay.start(world)), places: Place[] = [];
    for (const [machine, host] of [[laptop, "git@example.org:"], [server, "https://example.org/"]] as const) {
      for (const project of ["app", "lib"]) {
        places.push({ machine, project, cwd: await machine.world.repo(project, `${host}team/${project}`) });
      }
    }
    const model = new Model(places, await fc.sample(fc.noBias(fc.nat()), { seed, numRuns: STEPS * 5 }));
    for (const place of places) for (const alias of ALIASES.slice(1)) await model.start(place, alias);

    for (let step = 0; step < STEPS; step++) await model[model.pick(ACTIONS)!]();

    if (model.isCut) await model.cut();
    for (const { place, alias } of model.agents) await model.start(place, alias);
    const isSent = ({ world }: Machine) => rowsIn(world, "SELECT 1 FROM outbox").length === 0;
    await until("the outboxes to empty", () => isSent(laptop) && isSent(server));
    for (const agent of model.agents) await model.read(agent);
    assert.deepEqual([...model.letters].filter(([, { times }]) => times !== 1).map(([text]) => text), []);
    assert.ok(model.letters.size > 30);
    if (seed === 1) assert.equal(model.done.size, 7, [...model.done].join());
  }, needs("git", "ps"));
}
