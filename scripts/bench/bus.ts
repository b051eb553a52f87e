import { join } from "node:path";
import { ensureBroker } from "../../src/store/brokers.ts";
import { takeLock } from "../../src/store/locks.ts";
import { post } from "../../src/store/mail.ts";
import { type Destination, insertMessage } from "../../src/store/messages.ts";
import { claimAlias } from "../../src/store/names.ts";
import { addressedTo } from "../../src/store/notices.ts";
import { ensureInbox, peerBySession } from "../../src/store/peers.ts";
import { now, Store } from "../../src/store/store.ts";

type Variables = Record<string, string>;

/** A program to run, and what it gets. */
export interface Job {
  command: string[];
  env?: Variables;
  stdin?: string;
  /** By default, the home. */
  cwd?: string;
}

/** A throwaway home with four peers: `ann` and `bob` use the command line, `hooked` and `quiet` have hooks. */
export class Bus implements AsyncDisposable {
  readonly home = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "c2c-bench-" }));
  readonly #children: Deno.ChildProcess[] = [];
  readonly #agent = this.start({ command: ["sleep", "3600"] });

  private constructor(readonly c2c: string) {}

  static async open(c2c: string): Promise<Bus> {
    const bus = new Bus(c2c);
    await bus.time({ command: [c2c, "install", "claude"] });
    for (const alias of ["ann", "bob"]) await bus.time(bus.as(alias, "register", "--alias", alias));
    for (const sessionId of ["hooked", "quiet"]) {
      for (const event of ["SessionStart", "UserPromptSubmit"]) await bus.time(bus.hook(sessionId, event));
    }
    return bus;
  }

  /** A command of c2c's, run by one of the peers. */
  as(sessionId: string, ...args: string[]): Job {
    return {
      command: [this.c2c, ...args],
      env: { C2C_MCP_SESSION_ID: sessionId, C2C_MCP_CLIENT_PID: `${this.#agent.pid}` },
    };
  }

  /** A hook as the installer wrote it, run through the shell as Claude Code does. */
  hook(sessionId: string, event: string, handler: number = 0): Job {
    const { hooks } = JSON.parse(Deno.readTextFileSync(join(this.home, ".claude/settings.json")));
    return {
      command: ["/bin/sh", "-c", hooks[event][0].hooks[handler].command],
      env: { CLAUDE_CODE_SESSION_ID: sessionId, CLAUDE_PID: `${this.#agent.pid}` },
      stdin: JSON.stringify({ session_id: sessionId, cwd: this.home, hook_event_name: event }),
    };
  }

  /** Starts a job that runs until the bus is closed. */
  start(job: Job): Deno.ChildProcess {
    const child = this.#spawn(job, "piped");
    this.#children.push(child);
    return child;
  }

  /** Runs a job, and gives the milliseconds that it took. It must print `expected`. */
  async time(job: Job, expected: string = ""): Promise<number> {
    const started = performance.now();
    const { success, stdout, stderr } = await this.#spawn(job, job.stdin ? "piped" : "null").output();
    const elapsed = performance.now() - started;
    if (success && new TextDecoder().decode(stdout).includes(expected)) return elapsed;
    throw new Error(`${job.command.join(" ")} did not print "${expected}": ${new TextDecoder().decode(stderr)}`);
  }

  /** The store, for setting the scene from outside what is measured. */
  store(): Store {
    return new Store(join(this.home, ".c2c"), { warn: console.error });
  }

  /** Takes the lock by which a peer's receiver shows that it is there. */
  async actAsReceiverOf(sessionId: string): Promise<Disposable> {
    using store = this.store();
    return (await takeLock(store, { peerId: peerBySession(store, sessionId)!.id, role: "receiver" }))!;
  }

  /** Adds peers, and settled messages spread over them and over the four. */
  fill({ peers, messages }: { peers: number; messages: number }): void {
    using store = this.store();
    store.write(() => {
      const brokerId = ensureBroker(store, { root: peerBySession(store, "ann")!.brokerRoot, kind: "repo" }).id;
      const sessionIds = [
        "ann",
        "bob",
        "hooked",
        "quiet",
        ...Array.from({ length: peers }, (_, index) => `peer-${index}`),
      ];
      for (const alias of sessionIds.slice(4)) {
        claimAlias(store, { peerId: ensureInbox(store, alias, brokerId).id, brokerId, alias });
      }
      const destinations = sessionIds.map((sessionId) => ({ ...destinationOf(store, sessionId), seenAt: now() }));
      for (let index = 0; index < messages; index++) {
        const body = `Message ${index}. ${"The quick brown fox jumps over the lazy dog. ".repeat(4)}`;
        insertMessage(store, { fromAlias: "ann", kind: "direct", body }, [destinations[index % destinations.length]!]);
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const child of this.#children) {
      try {
        child.kill("SIGKILL");
      } catch (error) {
        if (!(error instanceof TypeError)) throw error; // It has ended by itself.
      }
    }
    await Promise.all(this.#children.map((child) => child.status));
    await Deno.remove(this.home, { recursive: true });
  }

  #spawn(
    { command: [program, ...args], env, stdin: input, cwd = this.home }: Job,
    stdin: "piped" | "null",
  ): Deno.ChildProcess {
    const child = new Deno.Command(program!, {
      args,
      cwd,
      clearEnv: true,
      env: { HOME: this.home, PATH: "/usr/bin:/bin", DENO_NO_UPDATE_CHECK: "1", ...env },
      stdin,
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    if (input) {
      const writer = child.stdin.getWriter();
      // A hook with nothing to do leaves without reading.
      writer.write(new TextEncoder().encode(input)).then(() => writer.close()).catch(() => {});
    }
    return child;
  }
}

/** Stores a message as `send` would, from this process. */
export function postTo(store: Store, sessionId: string, options: { deferred?: boolean } = {}): void {
  post(store, { fromAlias: "ann", kind: "direct", body: "hello", ...options }, [destinationOf(store, sessionId)]);
}

function destinationOf(store: Store, sessionId: string): Destination {
  return addressedTo(peerBySession(store, sessionId)!);
}
