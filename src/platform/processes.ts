import { outputOf } from "./run_program.ts";

/** A running process. */
export interface Process {
  pid: number;
  parent: number;
  /** In whole seconds since the epoch. */
  startedAt: number;
  /** The start of its command line, split at blanks. */
  words: string[];
}

const MAX_ANCESTORS = 15;
// Before the command line: pid, parent, state, and the five words of a time.
const PS_COLUMNS = 8;
const MAX_WORDS = 64;

/** The processes of this machine at one moment. It comes from `ps`, since Deno guards `/proc` behind `--allow-all`. */
export class ProcessTable {
  readonly #byPid = new Map<number, Process>();
  #byParent?: Map<number, Process[]>;

  /** Reads the table. It is empty where `ps` cannot be run. */
  constructor() {
    const args = ["-A", "-ww", ...["pid=", "ppid=", "stat=", "lstart=", "args="].flatMap((column) => ["-o", column])];
    for (const line of outputOf("ps", { args, env: { TZ: "UTC0", LC_ALL: "C" } })?.split("\n") ?? []) {
      const [pid, parent, state, ...rest] = line.trim().split(/\s+/, PS_COLUMNS + MAX_WORDS);
      if (state?.startsWith("Z")) continue;
      const startedAt = Date.parse(`${rest.slice(0, 5).join(" ")} UTC`) / 1000;
      this.#byPid.set(Number(pid), { pid: Number(pid), parent: Number(parent), startedAt, words: rest.slice(5) });
    }
  }

  /** Identifies this pid namespace by its pid 1. A sandbox or a container with its own namespace gets another value. */
  get space(): string | undefined {
    if (!this.#byPid.has(Deno.pid)) return undefined;
    const first = this.#byPid.get(1);
    return `${first?.startedAt} ${first?.words[0]}`;
  }

  /** The process with this pid, if it is running. */
  get(pid: number): Process | undefined {
    return this.#byPid.get(pid);
  }

  /** The processes whose parent has this pid. */
  childrenOf(pid: number): Process[] {
    return (this.#byParent ??= Map.groupBy(this.#byPid.values(), ({ parent }) => parent)).get(pid) ?? [];
  }

  /** The processes above this one, nearest first. */
  ancestors(): Process[] {
    const found: Process[] = [];
    for (let next = this.get(Deno.ppid); next && found.length < MAX_ANCESTORS; next = this.get(next.parent)) {
      found.push(next);
    }
    return found;
  }
}

/** What can be asked about one process. `environment` is its command line, and then its variables. */
export type ProcessField = "state" | "terminal" | "command" | "environment";

const PS_OPTIONS: Record<ProcessField, readonly string[]> = {
  state: ["-o", "stat="],
  terminal: ["-o", "tty="],
  command: ["-ww", "-o", "args="],
  environment: ["eww", "-o", "args="],
};

/** The command that prints some fields of one process, on one line. */
export function processQuery(pid: number, fields: readonly ProcessField[]): [string, ...string[]] {
  return ["ps", ...fields.flatMap((field) => PS_OPTIONS[field]), "-p", `${pid}`];
}

/** One field of a process; empty if the process has gone, or `ps` cannot be run. */
export function processField(pid: number, field: ProcessField): string {
  const [program, ...args] = processQuery(pid, [field]);
  return outputOf(program, { args }) ?? "";
}

/** Whether some process has this pid. Far cheaper than a `ProcessTable`, but it cannot detect a reused pid. */
export function pidExists(pid: number): boolean {
  try {
    Deno.kill(pid, 0);
    return true;
  } catch (error) {
    return error instanceof Deno.errors.PermissionDenied;
  }
}

/** Reads a pid from an environment variable. */
export function parsePid(text: string | undefined): number | undefined {
  return text && /^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined;
}

/** A process as it is recorded. */
export interface Recorded {
  pid: number | null;
  pidStart: number | null;
  pidSpace: string | null;
}

/**
 * Whether two records describe the same process. Setting the clock on Linux shifts every start time, so start times are
 * also compared relative to that of pid 1.
 */
export function isSameProcess(one: Recorded, other: Recorded | undefined): boolean {
  if (!other || one.pid !== other.pid) return false;
  if (one.pidStart === other.pidStart) return true;
  if (one.pidStart === null || other.pidStart === null || !one.pidSpace || !other.pidSpace) return false;
  const [[oneOrigin, oneFirst], [otherOrigin, otherFirst]] = [one.pidSpace.split(" "), other.pidSpace.split(" ")];
  return oneFirst === otherFirst && one.pidStart - Number(oneOrigin) === other.pidStart - Number(otherOrigin);
}
