import type { Context } from "../identity/context.ts";
import { resolveIn } from "../platform/current_folder.ts";
import { namesIn, openPrivate, readText, writeDurably } from "../platform/files.ts";
import type { Process, ProcessTable } from "../platform/processes.ts";
import { unlessMissing, UserError } from "../util/errors.ts";
import { isFileNameSafe, quoted, sameAlias } from "../util/names.ts";
import * as v from "../util/schema.ts";
import { sleep } from "../util/wait.ts";
import { stillRunning } from "./leftovers.ts";

const processSchema = v.optional(
  v.object({ pid: v.number(), pidStart: v.nullable(v.number()), pidSpace: v.nullable(v.string()) }),
);

const recordSchema = v.object({
  version: v.literal(1),
  client: v.string(),
  sessionId: v.string(),
  alias: v.string(),
  cwd: v.string(),
  /** The broker root, if a flag or a variable named one. A default root is never stored. */
  brokerRoot: v.optional(v.string()),
  bin: v.optional(v.string()),
  model: v.optional(v.string()),
  args: v.array(v.string()),
  /** `nativeId` and `state` describe the conversation that a restart resumes. */
  nativeId: v.optional(v.string()),
  state: v.record(v.string(), v.optional(v.string())),
  supervisor: processSchema,
  agent: processSchema,
  /** Finds what the last run has left running. */
  mark: v.optional(v.record(v.string(), v.string())),
  startedAt: v.number(),
});

/** What is kept of a managed instance, also once it has stopped. */
export type InstanceRecord = v.InferOutput<typeof recordSchema>;

/** The folder of one managed instance. It lies outside the state home, which sandboxed agents may write. */
export class Instance {
  readonly name: string;
  readonly folder: string;

  /** `listed` is the names in the folder of instances, if the caller has read them already. */
  constructor(context: Context, name: string, listed?: readonly string[]) {
    if (!isFileNameSafe(name) || name.includes("..")) {
      throw new UserError(
        `Cannot use the name ${quoted(name)}: give letters, digits or ._- with no leading dot or ".."`,
      );
    }
    // A Mac gives names that differ only in case one folder, so they name one instance everywhere, as aliases do.
    const parent = instancesFolder(context), names = listed ?? namesIn(parent);
    this.name = names.includes(name) ? name : names.find((other) => sameAlias(other, name)) ?? name;
    this.folder = `${parent}/${this.name}`;
  }

  /** Every instance that has been started, by name. */
  static all(context: Context): Instance[] {
    const folder = instancesFolder(context), names = namesIn(folder);
    return names.filter((name) => isFileNameSafe(name) && !name.includes(".."))
      .filter((name) => unlessMissing(() => Deno.statSync(`${folder}/${name}`))?.isDirectory)
      .filter((name) => namesIn(`${folder}/${name}`).includes("instance.json"))
      .map((name) => new Instance(context, name, names));
  }

  /** Whether a supervisor holds the instance's lock. The kernel releases the lock however the supervisor exits. */
  get isRunning(): boolean {
    using file = unlessMissing(() => Deno.openSync(`${this.folder}/supervisor.lock`));
    return file !== undefined && !file.tryLockSync(false);
  }

  /** Takes the instance's supervisor lock; `undefined` if another supervisor holds it. */
  async lock(): Promise<Deno.FsFile | undefined> {
    const file = openPrivate(`${this.folder}/supervisor.lock`);
    while (!file.tryLockSync(true)) {
      if (this.isRunning) return void file.close();
      await sleep(1); // Another process held the lock briefly, in `isRunning`.
    }
    return file;
  }

  /** Its record, if it has ever been started. */
  read(): InstanceRecord | undefined {
    const path = `${this.folder}/instance.json`, text = readText(path);
    try {
      return text === undefined ? undefined : v.parse(recordSchema, JSON.parse(text));
    } catch (cause) {
      throw new UserError(`Cannot read "${path}": it is damaged, or from a newer c2c. Upgrade, or remove it`, {
        cause,
      });
    }
  }

  save(record: InstanceRecord): void {
    writeDurably(`${this.folder}/instance.json`, new TextEncoder().encode(`${JSON.stringify(record, null, 2)}\n`));
  }
}

/** The instances whose records can be read. An unreadable record gives a warning instead of failing the listing. */
export function recordedInstances(context: Context): { instance: Instance; record: InstanceRecord }[] {
  return Instance.all(context).flatMap((instance) => {
    try {
      const record = instance.read();
      return record ? [{ instance, record }] : [];
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      context.note(`warning: ${error.message}`);
      return [];
    }
  });
}

/** The supervisors that are running. */
export function supervisorsIn(context: Context, table: ProcessTable): Process[] {
  return Instance.all(context).filter(({ isRunning }) => isRunning).flatMap((instance) => {
    try {
      return stillRunning(table, instance.read()?.supervisor) ?? [];
    } catch (error) {
      if (error instanceof UserError) return [];
      throw error;
    }
  });
}

/** A context in which an instance's peer can be found. */
export function inBrokerOf<Known extends Context>(context: Known, { brokerRoot }: InstanceRecord): Known {
  return context.fork({ env: (name) => name === "C2C_MCP_BROKER_ROOT" ? brokerRoot : context.env(name) }) as Known;
}

function instancesFolder({ env, cwdIfAny, roots }: Context): string {
  const home = env("HOME");
  const usual = home ? `${home}/.local/share/c2c/instances` : `${roots.stateHome}/instances`;
  return resolveIn(cwdIfAny, env("C2C_INSTANCES_DIR") ?? usual);
}
