// What a job is to run. c2c acts on it outside any sandbox, so it is never read from where a sandbox can write.
import { protectedJobFolder } from "../../coordination/job_files.ts";
import { makePrivateFolder, readText, writeDurably } from "../../platform/files.ts";
import type { Job } from "../../store/jobs.ts";
import type { Store } from "../../store/store.ts";
import type { Mark } from "../offspring.ts";

/** What stays the same through a job's follow-ups. */
export interface JobOrder {
  id: string;
  client: string;
  clientArgs: string[];
  /** The folder from which it was started. */
  origin: string;
  timeoutSeconds: number;
  /** Its own worktree, and the folder in there that corresponds to `origin`. */
  worktree?: { path: string; cwd: string };
  /** The conversation that a follow-up continues. */
  conversationId?: string;
}

/** One run of a job, as its runner is told on standard input. */
export interface JobRun extends JobOrder {
  peerId: number;
  /** Tells this run from a later one of the same job. */
  startedAt: number;
  program: string;
  /** The job's files, in which `prompt` is ready. */
  folder: string;
  /** Where in the job's output this run begins. */
  offset: number;
  mark: Mark;
}

/** The branch of a job's worktree. */
export function branchOf({ id }: Pick<Job, "id">): string {
  return `c2c/${id}`;
}

/** Keeps an order for a follow-up. It says whether it could, which it cannot from inside a sandbox. */
export function saveOrder(store: Store, order: JobOrder): boolean {
  const folder = protectedJobFolder(store, order);
  if (!folder) return false;
  const { id, client, clientArgs, origin, timeoutSeconds, worktree, conversationId } = order;
  const json = JSON.stringify({ id, client, clientArgs, origin, timeoutSeconds, worktree, conversationId });
  try {
    makePrivateFolder(folder);
    writeDurably(`${folder}/order.json`, new TextEncoder().encode(json));
    return true;
  } catch {
    return false; // Sandboxes refuse in several ways, and any other cause recurs with the job's other files.
  }
}

/** The order that {@link saveOrder} has kept for a job. */
export function savedOrder(store: Store, job: Job): JobOrder | undefined {
  const folder = protectedJobFolder(store, job), json = folder && readText(`${folder}/order.json`);
  return json ? JSON.parse(json) : undefined;
}
