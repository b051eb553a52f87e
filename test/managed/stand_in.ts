import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Json, Peer } from "../support/peer.ts";
import { C2C, killIfRunning, type RunOptions, until, type World } from "../support/world.ts";

/** The start of a stand-in for a client: it records each run in `$RUNS/<pid>.{args,env}`, then `$RUNS/pids`. */
const RECORD = `printf '%s\\n' "$@" >"$RUNS/$$.args"; env >"$RUNS/$$.env"; echo $$ >>"$RUNS/pids"`;

/** Waits in a way that lets a shell's traps run at once. */
export const IDLE = "while :; do sleep 0.1; done";

/** A shell script in the place of a client's program, and somebody who looks at it from outside. */
export class StandIn {
  readonly bin: string;
  readonly runs: string;
  readonly user: Peer;

  /** `before` runs ahead of the record of the run, so that traps are in place once that shows. */
  constructor(readonly world: World, { before = "", then = IDLE } = {}) {
    this.runs = Deno.makeTempDirSync({ dir: world.dir });
    this.bin = join(this.runs, "program");
    Deno.writeTextFileSync(this.bin, `#!/bin/sh\nRUNS=${this.runs}\n${before}\n${RECORD}\n${then}\n`, { mode: 0o755 });
    this.user = new Peer(world);
  }

  /** The command that starts it. */
  command(...words: string[]): string[] {
    return [C2C, "start", "claude", "--bin", this.bin, ...words];
  }

  /** Starts it without a terminal, and waits until it runs. */
  async start(words: string[], options?: RunOptions) {
    const count = this.pids().length + 1;
    const supervisor = this.world.spawn(this.command(...words), options);
    const ended = supervisor.stdin.close().then(() => supervisor.output());
    this.world.defer(async () => {
      killIfRunning(supervisor);
      await ended;
    });
    return { supervisor, ended, ...await this.run(count) };
  }

  /** Waits for the nth run, and gives what it was started with. */
  async run(count: number) {
    const pid = (await until(`run ${count}`, () => this.pids()[count - 1]))!;
    const env = Object.fromEntries(this.lines(`${pid}.env`).map((line) => line.split(/=(.*)/, 2)));
    return { pid, env, args: this.lines(`${pid}.args`) };
  }

  pids(): number[] {
    return this.lines("pids").map(Number);
  }

  /** The lines of a file that the script has written in `$RUNS`. */
  lines(name: string): string[] {
    const path = join(this.runs, name);
    return existsSync(path) ? Deno.readTextFileSync(path).split("\n").filter(Boolean) : [];
  }

  async instance(name: string): Promise<Json> {
    return (await this.user.json(["instances", "--all"])).find((row) => row.name === name);
  }
}

/** A process's state as `ps` has it, or "" if it is gone. */
export async function stateOf(world: World, pid: number): Promise<string> {
  const state = (await world.run(["ps", "-o", "stat=", "-p", `${pid}`])).stdout.trim();
  return state.startsWith("Z") ? "" : state;
}

export async function isRunning(world: World, pid: number): Promise<boolean> {
  return await stateOf(world, pid) !== "";
}

/** Waits until none of some processes is left. */
export async function untilGone(world: World, ...pids: number[]) {
  for (const pid of pids) await until(`process ${pid} to end`, async () => !await isRunning(world, pid));
}
