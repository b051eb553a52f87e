import assert from "node:assert/strict";
import { Store } from "../../src/store/store.ts";
import { replaceTeam, takeKeeperLock } from "../../src/store/team.ts";
import { rowsIn } from "../agents/stage.ts";
import { Harness } from "../attach/harness.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { stateHome } from "../support/layout.ts";
import { Caller, type Json, Peer } from "../support/peer.ts";
import { type RunOptions, until, type World } from "../support/world.ts";

/** An agent that mail wakes, whose turns the test runs. */
export class Agent extends Caller {
  private constructor(readonly world: World, readonly harness: Harness, readonly place: { id: string; cwd?: string }) {
    super();
  }

  static async start(world: World, alias: string, { cwd, client }: { cwd?: string; client?: string } = {}) {
    const harness = new Harness(world, { cwd, client }), id = crypto.randomUUID();
    await harness.ask("start", { session_id: id, alias });
    return new Agent(world, harness, { id, cwd });
  }

  override c2c(args: string[], options?: RunOptions) {
    const { id, cwd } = this.place;
    return this.world.c2c(args, { cwd, ...options, env: { C2C_MCP_SESSION_ID: id, ...options?.env } });
  }

  /** Runs an operation, and gives its JSON. */
  call(name: string, args: object = {}): Promise<Json> {
    return this.harness.ask("call", { name, arguments: args });
  }

  /** Waits to be woken, reads the mail, and stays in that turn. */
  async wake() {
    const { ids, text } = await this.harness.wake();
    await this.harness.ask("settle", { ids });
    return { text, mail: envelopesIn(text) };
  }

  /** Waits to be woken for a to-do, and gives its text. */
  async nextTodo(): Promise<string> {
    const { mail, text } = await this.wake(), todos = mail.filter(({ attributes }) => attributes.kind === "todo");
    assert.equal(todos.length, 1, text);
    return todos[0].body;
  }

  rest() {
    return this.harness.ask("idle");
  }

  /** Ends the agent and its receiver with no goodbye. */
  async kill() {
    const [attach] = (await this.world.run(["pgrep", "-P", `${this.harness.parent.pid}`])).stdout.split("\n");
    Deno.kill(Number(attach), "SIGKILL");
    await this.harness.parent.status;
  }
}

interface Place {
  alias: string;
  role?: string;
  takesTodos?: boolean;
  isAutoMerged?: boolean;
}

/** One repository's queue, with an agent outside the team who adds to it. */
export class Queue {
  private constructor(readonly world: World, readonly lead: Peer, readonly store: Store, readonly brokerId: number) {}

  static async start(world: World, members: Place[] = [], cwd?: string) {
    const lead = await Peer.register(world, "lead", { cwd }),
      store = new Store(stateHome(world), { warn: assert.fail });
    world.defer(() => store[Symbol.dispose]());
    const [{ brokerId }] = rowsIn(world, "SELECT brokerId FROM registrations WHERE alias = 'lead'");
    const rows = members.map(({ alias, role = null, takesTodos = true, isAutoMerged = false }) => (
      { alias, role, takesTodos: Number(takesTodos), isAutoMerged: Number(isAutoMerged) }
    ));
    store.write(() => replaceTeam(store, brokerId, rows as Json));
    return new Queue(world, lead, store, brokerId);
  }

  /** Adds a to-do, and gives its id. */
  async add(text: string, ...flags: string[]): Promise<string> {
    return (await this.lead.json(["todo", "add", ...flags, "--", text])).message_id;
  }

  async row(id: string): Promise<Json> {
    return (await this.lead.json(["todo"])).find(({ message_id }) => message_id === id);
  }

  /** A to-do's state in the store. Unlike a command, this moves nothing along. */
  stored(id: string): Json {
    return rowsIn(
      this.world,
      `SELECT todos.* FROM todos JOIN messages ON id = messageRow WHERE messageId = '${id}'`,
    )[0];
  }

  until(id: string, state: string) {
    return until(`the to-do to be ${state}`, () => this.stored(id).state === state);
  }

  /** Stands in for the team's keeper, until the result is closed. */
  async keep() {
    const lock = (await takeKeeperLock(this.store, this.brokerId))!;
    this.world.defer(() => lock[Symbol.dispose]());
    return lock;
  }
}
