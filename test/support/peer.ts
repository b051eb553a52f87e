import assert from "node:assert/strict";
import { C2C, type Result, type RunOptions, type World } from "./world.ts";

/** Parsed output, whose shape it is each test's job to check. */
// deno-lint-ignore no-explicit-any
export type Json = any;

/** Something that runs c2c under one identity. */
export abstract class Caller {
  /** Runs c2c to its end, however it exits. */
  abstract c2c(args: string[], options?: RunOptions): Promise<Result>;

  /** Runs c2c, which must succeed. */
  async ok(args: string[], options?: RunOptions): Promise<Result> {
    const result = await this.c2c(args, options);
    assert.equal(result.code, 0, `c2c ${args.join(" ").slice(0, 200)} exited ${result.code}: ${result.stderr}`);
    return result;
  }

  /** Runs c2c with `--json` (before `--`, or else last), and gives the one document that it prints. */
  async json(args: string[], options?: RunOptions): Promise<Json> {
    const end = args.includes("--") ? args.indexOf("--") : args.length;
    return JSON.parse((await this.ok(args.toSpliced(end, 0, "--json"), options)).stdout);
  }

  /** Sends one message and gives the receipt. */
  send(to: string, body: string, ...flags: string[]): Promise<Json> {
    return this.json(["send", ...flags, "--", to, body]);
  }

  /** Takes the unread mail and gives its bodies. */
  async poll(): Promise<string[]> {
    return contents(await this.json(["poll-inbox"]));
  }

  /** Gives the bodies of the unread mail and leaves it unread. */
  async peek(): Promise<string[]> {
    return contents(await this.json(["peek-inbox"]));
  }
}

export interface PeerOptions {
  sessionId?: string;
  cwd?: string;
  env?: Record<string, string>;
}

/** A session whose life is that of a process of its own, so that c2c has no need of the test runner's ancestors. */
export class Peer extends Caller {
  readonly sessionId: string;
  readonly cwd: string;
  readonly env: Record<string, string>;
  readonly #world: World;
  readonly #process: Deno.ChildProcess;

  /** Starts a session that c2c has not yet heard of. */
  constructor(world: World, options: PeerOptions = {}) {
    super();
    this.#world = world;
    this.#process = world.spawn(["sleep", "3600"]);
    world.defer(() =>
      Promise.all([this.#process.stdin.close(), this.#process.stdout.cancel(), this.#process.stderr.cancel()])
    );
    this.sessionId = options.sessionId ?? crypto.randomUUID();
    this.cwd = options.cwd ?? world.home;
    this.env = { C2C_MCP_SESSION_ID: this.sessionId, C2C_MCP_CLIENT_PID: String(this.pid), ...options.env };
  }

  /** Starts a session and registers it. Its id is `<alias>-session` unless the options give one. */
  static async register(world: World, alias: string, options: PeerOptions = {}): Promise<Peer> {
    const peer = new Peer(world, { sessionId: `${alias}-session`, ...options });
    await peer.ok(["register", "--alias", alias]);
    return peer;
  }

  /** The process that stands for the agent. */
  get pid(): number {
    return this.#process.pid;
  }

  override c2c(args: string[], options?: RunOptions): Promise<Result> {
    return this.run([C2C, ...args], options);
  }

  /** Runs any program with this session's variables and folder. */
  run(command: string[], options?: RunOptions): Promise<Result> {
    return this.#world.run(command, this.#inSession(options));
  }

  /** Starts c2c with piped streams. The caller reads or cancels them. */
  spawn(args: string[], options?: RunOptions): Deno.ChildProcess {
    return this.#world.spawn([C2C, ...args], this.#inSession(options));
  }

  /** Ends the agent's process with no goodbye. */
  async kill(): Promise<void> {
    this.#process.kill("SIGKILL");
    await this.#process.status;
  }

  #inSession(options: RunOptions = {}): RunOptions {
    return { cwd: this.cwd, ...options, env: { ...this.env, ...options.env } };
  }
}

/** Registers one peer for each alias, in order. */
export async function peers<const Aliases extends string[]>(world: World, ...aliases: Aliases) {
  const registered = [];
  for (const alias of aliases) registered.push(await Peer.register(world, alias));
  return registered as { [Index in keyof Aliases]: Peer };
}

/** The bodies of some rows of mail. */
export function contents(rows: Json[]): string[] {
  return rows.map((row) => row.content);
}
