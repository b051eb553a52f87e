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
// Start times and the uptime come in whole seconds, so two readings of one difference may be this far apart.
const ROUNDING_SECONDS = 2;

/** The processes of this machine at one moment. It comes from `ps`, since Deno guards `/proc` behind `--allow-all`. */
export class ProcessTable {
  readonly #byPid = new Map<number, Process>();
  readonly #bootedAt = Math.round(Date.now() / 1000 - Deno.osUptime());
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

  /**
   * Describes this pid namespace by its pid 1: when that started, its program, and how long after boot that was. A
   * sandbox or a container with its own namespace gets another value. Compare values with {@link isSameSpace}.
   */
  get space(): string | undefined {
    if (!this.#byPid.has(Deno.pid)) return undefined;
    const first = this.#byPid.get(1);
    return `${first?.startedAt} ${first?.words[0]} ${first && first.startedAt - this.#bootedAt}`;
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

/** Whether two values of {@link ProcessTable.space} are of one pid namespace, under one setting of the clock. */
export function isSameSpace(one: string | null | undefined, other: string | null | undefined): boolean {
  return Boolean(one && other) && one!.split(" ", 2).join() === other!.split(" ", 2).join();
}

/**
 * Whether two values of {@link ProcessTable.space} differ only in when the machine booted, as they do once the clock has
 * been set on Linux, or the machine has restarted.
 */
export function isShiftedSpace(one: string, other: string): boolean {
  const [[oneOrigin, oneFirst, oneDelay], [otherOrigin, otherFirst, otherDelay]] = [one.split(" "), other.split(" ")];
  const delayGap = Number(oneDelay) - Number(otherDelay), bootGap = Number(oneOrigin) - Number(otherOrigin) - delayGap;
  return oneFirst === otherFirst && Math.abs(delayGap) <= ROUNDING_SECONDS && Math.abs(bootGap) > ROUNDING_SECONDS;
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
