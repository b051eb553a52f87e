import type { Client } from "../delivery/client.ts";
import type { ClientIdentity } from "../identity/client_identity.ts";
import type { Context } from "../identity/context.ts";
import { RUN_VARIABLE } from "../platform/children.ts";
import { type Process, ProcessTable, variablesOfAll } from "../platform/processes.ts";
import { basename } from "../util/paths.ts";
import { type InstanceRecord, supervisorsIn } from "./instance.ts";
import { endProcesses, stillRunning, survivors } from "./leftovers.ts";

/** The variables by which the processes of one run are known. It is plain data, so that another process can use it. */
export type Mark = Record<string, string>;

/** Knows the clients, and so their shared daemons. */
export type OffspringContext = Context<ClientIdentity & Pick<Client, "isSharedProcess">>;

// A multiplexer or a desktop application hands the run's id on to all that the person starts in it later. Each also
// sets one of these variables anew, which tells those processes from the client's own.
const PLACE_VARIABLES = [
  "TMUX",
  "STY",
  "ZELLIJ_SESSION_NAME",
  "HERDR_PANE_ID",
  "__CFBundleIdentifier",
  "GIO_LAUNCHED_DESKTOP_FILE_PID",
  "VSCODE_CLI",
];
const MARK_VARIABLES = [RUN_VARIABLE, ...PLACE_VARIABLES];
const MULTIPLEXER = /^(tmux:?|screen|zellij|herdr)$/i;
// A process may start another as it ends.
const MAX_ROUNDS = 3;
const REMEMBER_EVERY_MS = 10_000;

/** A new mark for a client that is to run with `env`. Add it to that environment. */
export function newMark(env: Record<string, string>): Mark {
  const place = Object.entries(env).filter(([name]) => PLACE_VARIABLES.includes(name));
  return { ...Object.fromEntries(place), [RUN_VARIABLE]: crypto.randomUUID() };
}

/**
 * All that one run of a client has started: the processes that inherited its mark, whoever their parent is now, and
 * those below them. Left out is what is meant to outlive it, with all below that: c2c's detached processes, other runs
 * and their supervisors, multiplexers, desktop applications and a client's shared daemon.
 */
export class Offspring {
  readonly #context: OffspringContext;
  readonly #mark: Mark;
  #known: Process[] = [];

  constructor(context: OffspringContext, mark: Mark) {
    this.#context = context;
    this.#mark = mark;
  }

  /**
   * Finds the processes, and remembers them. Call it before ending the client, since a process that does not show the
   * mark is known only by its parent. `root` is the pid of the running client, which counts even if it shows no mark.
   */
  find(root?: number): Process[] {
    const table = new ProcessTable(), variables = variablesOfAll(table, MARK_VARIABLES);
    const withAllBelow = (tops: Process[]): Set<Process> => {
      const found = new Set(tops);
      for (const { pid } of found) for (const child of table.childrenOf(pid)) found.add(child);
      return found;
    };
    const runOf = ({ pid }: Process): string | undefined => variables.get(pid)?.[RUN_VARIABLE];
    const isElsewhere = ({ pid }: Process): boolean =>
      Object.entries(variables.get(pid) ?? {}).some(([name, value]) => !isSameValue(value, this.#mark[name]));
    // macOS hides the variables of its own shells, so one that only waits for a detached process is known by that.
    const isKeeper = (process: Process): boolean => {
      const children = table.childrenOf(process.pid);
      return !runOf(process) && process.pid !== root && children.length > 0 && children.every(isElsewhere);
    };
    const isDaemon = (process: Process): boolean =>
      this.#context.clients.some((client) => client.isSharedProcess?.(process));

    const marked = table.all().filter((process) => runOf(process) === this.#mark[RUN_VARIABLE]);
    const known = [...survivors(this.#known, table).map(({ pid }) => pid), root ?? []].flat()
      .flatMap((pid) => table.get(pid) ?? []);
    const supervisors = supervisorsIn(this.#context, table);
    const spared = withAllBelow(
      [...withAllBelow([...marked, ...known])].filter((process) =>
        process.pid === Deno.pid || supervisors.includes(process) || isElsewhere(process) || isKeeper(process) ||
        isDaemon(process) || MULTIPLEXER.test(basename(process.words[0] ?? ""))
      ),
    );
    // A shared daemon hands the mark on to the commands of other terminals, after which it proves nothing.
    const tops = marked.some(isDaemon) ? known : [...marked, ...known];
    return this.#known = [...withAllBelow(tops)].filter((process) => !spared.has(process));
  }

  /** Calls {@link find} now and then on macOS, where the system's own programs never show the mark. */
  follow(root: number): Disposable {
    const timer = Deno.build.os === "darwin" ? setInterval(() => this.find(root), REMEMBER_EVERY_MS) : undefined;
    return { [Symbol.dispose]: () => clearInterval(timer) };
  }

  /** Asks the processes to end, and kills those that will not. */
  async end(): Promise<void> {
    for (let round = 0; round < MAX_ROUNDS && this.find().length > 0; round++) await endProcesses(this.#known);
  }
}

/** Ends what an instance's last run has left, such as the client of a supervisor that was killed. */
export async function endLeftovers(context: OffspringContext, { agent, mark }: InstanceRecord): Promise<void> {
  const offspring = new Offspring(context, mark ?? newMark({}));
  if (offspring.find(stillRunning(new ProcessTable(), agent)?.pid).length > 0) await offspring.end();
}

// `ps` shows a value only up to its first blank, and may garble a folder's name.
function isSameValue(shown: string, value: string | undefined): boolean {
  return basename(shown) === basename(value?.split(/\s/)[0] ?? "");
}
