import { basename } from "../util/paths.ts";
import { ownSpace } from "./pid_space.ts";
import { outputOf, runProgram } from "./run_program.ts";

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
// These run the script that they are given, which then names the program.
const INTERPRETERS = /^(node|nodejs|bun|deno|python[\d.]*|(ba|da|z)?sh)$/i;
const MAX_BLANKS_IN_A_PATH = 4;

/** The processes of this machine at one moment. It comes from `ps`, since Deno guards `/proc` behind `--allow-all`. */
export class ProcessTable {
  /** Why the table is empty, if it is. A sandbox may refuse `ps`, and a slim image has none. */
  readonly problem?: string;
  readonly #byPid = new Map<number, Process>();
  readonly #bootedAt = Math.round(Date.now() / 1000 - Deno.osUptime());
  #byParent?: Map<number, Process[]>;

  constructor() {
    const args = ["-A", "-ww", ...["pid=", "ppid=", "stat=", "lstart=", "args="].flatMap((column) => ["-o", column])];
    const { success, stdout, stderr } = runProgram("ps", { args, env: { TZ: "UTC0", LC_ALL: "C" } });
    for (const line of success ? stdout.trim().split("\n") : []) {
      const [pid, parent, state, ...rest] = line.trim().split(/\s+/, PS_COLUMNS + MAX_WORDS);
      if (state?.startsWith("Z")) continue;
      const startedAt = Date.parse(`${rest.slice(0, 5).join(" ")} UTC`) / 1000;
      this.#byPid.set(Number(pid), { pid: Number(pid), parent: Number(parent), startedAt, words: rest.slice(5) });
    }
    if (this.#byPid.has(Deno.pid)) return;
    this.problem = stderr.trim().split("\n")[0] || "it does not list c2c itself";
    this.#byPid.clear();
  }

  /** What to store beside a pid of this table. `pid_space.ts` describes and compares such values. */
  get space(): string {
    if (this.problem) return ownSpace();
    const first = this.#byPid.get(1);
    return ownSpace(`${first?.startedAt} ${first?.words[0]} ${first && first.startedAt - this.#bootedAt}`);
  }

  /** The process with this pid, if it is running. */
  get(pid: number): Process | undefined {
    return this.#byPid.get(pid);
  }

  /** Every process. */
  all(): Process[] {
    return [...this.#byPid.values()];
  }

  /** The processes whose parent has this pid. */
  childrenOf(pid: number): Process[] {
    return (this.#byParent ??= Map.groupBy(this.#byPid.values(), ({ parent }) => parent)).get(pid) ?? [];
  }

  /** The processes above this one, nearest first. */
  ancestors(limit: number = MAX_ANCESTORS): Process[] {
    const found: Process[] = [];
    for (
      let next = this.get(Deno.ppid);
      next && found.length < limit && !found.includes(next);
      next = this.get(next.parent)
    ) {
      found.push(next);
    }
    return found;
  }
}

/** The paths that may be a process's program or, if that is an interpreter, its script. */
export function programPathsOf({ words }: Process): string[] {
  const programs = pathsAt(words, 0), interpreter = programs.find((path) => INTERPRETERS.test(basename(path)));
  if (!interpreter) return programs;
  const after = interpreter.split(" ").length;
  return pathsAt(words, words.findIndex((word, index) => index >= after && !word.startsWith("-")));
}

// `ps` does not mark where an argument ends, so an absolute path may go on in each later word that has a slash.
function pathsAt(words: readonly string[], start: number): string[] {
  const paths = words[start] === undefined ? [] : [words[start]];
  for (let end = start + 1; paths[0]?.startsWith("/") && end <= start + MAX_BLANKS_IN_A_PATH; end++) {
    if (/^[-/.~]/.test(words[end] ?? "-")) break;
    if (words[end]!.includes("/")) paths.push(words.slice(start, end + 1).join(" "));
  }
  return paths;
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

/**
 * Some variables of each process of a table, by pid, as it was started with them and up to their first blank. Another
 * user's process shows none, and neither does a program that macOS protects.
 */
export function variablesOfAll(table: ProcessTable, names: readonly string[]): Map<number, Record<string, string>> {
  const output = outputOf("ps", { args: ["axeww", "-o", "pid=", "-o", "args="], env: { LC_ALL: "C" } }) ?? "";
  const found = new Map<number, Record<string, string>>();
  for (const line of output.split("\n")) {
    const [pid, ...words] = line.trim().split(/\s+/), process = table.get(Number(pid));
    if (!process) continue;
    const pairs = words.slice(process.words.length).map((word) => word.split(/=(.*)/, 2));
    found.set(process.pid, Object.fromEntries(pairs.filter(([name, value]) => value && names.includes(name!))));
  }
  return found;
}

/** Whether some process has this pid. Far cheaper than a `ProcessTable`, but it cannot detect a reused pid. */
export function pidExists(pid: number): boolean {
  const error = errorOfSignalling(pid);
  return error === undefined || error instanceof Deno.errors.PermissionDenied;
}

/** Whether the system says that no process has this pid. A signal that is merely refused does not show that. */
export function isPidFree(pid: number): boolean {
  return errorOfSignalling(pid) instanceof Deno.errors.NotFound;
}

/** {@link isPidFree} for a process that may neither run nor signal programs. It takes longer the first time. */
export async function isPidFreeWithoutSignal(pid: number): Promise<boolean> {
  const { getPriority } = await import("node:os");
  try {
    getPriority(pid);
    return false;
  } catch (error) {
    return (error as { info?: { code?: string } }).info?.code === "ESRCH";
  }
}

function errorOfSignalling(pid: number): unknown {
  try {
    Deno.kill(pid, 0);
  } catch (error) {
    return error;
  }
}

/** Reads a pid from an environment variable. */
export function parsePid(text: string | undefined): number | undefined {
  return text && /^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined;
}
