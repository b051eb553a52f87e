import type { Context } from "../identity/context.ts";
import { resolveIn } from "../platform/current_folder.ts";
import { isFileLocked, takeFileLock } from "../platform/file_lock.ts";
import { namesIn, readText, writeDurably } from "../platform/files.ts";
import type { Process, ProcessTable } from "../platform/processes.ts";
import { unlessMissing, UserError } from "../util/errors.ts";
import { isFileNameSafe } from "../util/names.ts";
import * as v from "../util/schema.ts";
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
  /** The main worktree of the repository around `cwd`, for when that folder has gone. */
  repository: v.optional(v.string()),
  /** The broker root, if a flag or a variable named one. A default root is never stored. */
  brokerRoot: v.optional(v.string()),
  bin: v.optional(v.string()),
  model: v.optional(v.string()),
  autoJoin: v.optional(v.string()),
  trustFolder: v.optional(v.boolean()),
  allowEdits: v.optional(v.boolean()),
  flags: v.optional(v.record(v.string(), v.union([v.string(), v.boolean()]))),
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

/**
 * The folder of one managed instance. It lies outside the state home, which sandboxed agents may write. It is called
 * `NAME@PLACE`, or just `NAME`. `places.ts` finds the folder for a name.
 */
export class Instance {
  readonly name: string;
  readonly folder: string;

  constructor(context: Context, folderName: string) {
    this.name = folderName.split("@")[0]!;
    this.folder = `${instancesFolder(context)}/${folderName}`;
  }

  /** Every instance that has been started, in any repository, by name. */
  static all(context: Context): Instance[] {
    return namesIn(instancesFolder(context)).map((folderName) => new Instance(context, folderName))
      .filter(({ name, folder }) => isInstanceName(name) && unlessMissing(() => Deno.statSync(folder))?.isDirectory)
      .filter(({ folder }) => namesIn(folder).includes("instance.json"));
  }

  /** Whether a supervisor holds the instance's lock. The kernel releases the lock however the supervisor exits. */
  get isRunning(): boolean {
    return isFileLocked(`${this.folder}/supervisor.lock`);
  }

  /** Takes the instance's supervisor lock; `undefined` if another supervisor holds it. */
  lock(): Promise<Deno.FsFile | undefined> {
    return takeFileLock(`${this.folder}/supervisor.lock`);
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

/** An instance that has been started. */
export interface RecordedInstance {
  instance: Instance;
  record: InstanceRecord;
}

/** Whether a name can be an instance's. */
export function isInstanceName(name: string): boolean {
  return isFileNameSafe(name) && !name.includes("..");
}

/** The instances whose records can be read. An unreadable record gives a warning instead of failing the listing. */
export function recordedInstances(context: Context, warn: (text: string) => void = context.note): RecordedInstance[] {
  return Instance.all(context).flatMap((instance) => {
    try {
      const record = instance.read();
      return record ? [{ instance, record }] : [];
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      warn(`warning: ${error.message}`);
      return [];
    }
  });
}

/** The supervisors that are running. */
export function supervisorsIn(context: Context, table: ProcessTable): Process[] {
  return recordedInstances(context, () => {}).flatMap(({ record }) => stillRunning(table, record.supervisor) ?? []);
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
