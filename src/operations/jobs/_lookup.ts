import { worktreeOfJob } from "../../coordination/job_files.ts";
import { requireSender } from "../../delivery/registration.ts";
import { type Job, jobsOf, type JobState } from "../../store/jobs.ts";
import { peerById } from "../../store/peers.ts";
import { UserError } from "../../util/errors.ts";
import { quoted, sameAlias } from "../../util/names.ts";
import { present, text } from "../fields.ts";
import type { Call } from "../operation.ts";

/** A job as JSON. */
export interface JobRow {
  job_id: string;
  alias: string;
  client: string;
  parent: string;
  state: JobState;
  summary: string;
  started_at: number;
  ended_at?: number;
  /** The message that holds its result. */
  result_message_id?: string;
  worktree?: string;
}

/** The field that names a job. */
export const JOB_ID = text("Its id or its alias");

/** One of the caller's own jobs. The person may name anyone's. */
export function ownJob(call: Call, name: string): Job {
  const caller = requireSender(call);
  const job = named(call, jobsOf(call.store, caller.brokerKind === "person" ? undefined : caller.id), name);
  if (job) return job;
  throw new UserError(`You have no job ${quoted(name)}: \`c2c jobs\` shows yours`);
}

/** Anyone's job. */
export function anyJob(call: Call, name: string): Job {
  const job = named(call, jobsOf(call.store), name);
  if (job) return job;
  throw new UserError(`There is no job ${quoted(name)}: \`c2c jobs --all\` shows them`);
}

/** Refuses a job that is running. */
export function requireEnded({ id, state }: Job): void {
  if (state !== "running") return;
  throw new UserError(`The job ${id} is still running: wait for its result, or run \`c2c jobs cancel ${id}\``);
}

/** A job as it is shown. */
export function rowOf({ store }: Call, job: Job): JobRow {
  return {
    job_id: job.id,
    alias: peerById(store, job.peerId).alias,
    client: job.client,
    parent: peerById(store, job.parentId).alias,
    state: job.state,
    summary: job.summary,
    started_at: job.startedAt,
    ...present({ ended_at: job.endedAt, result_message_id: job.resultId, worktree: worktreeOfJob(store, job) }),
  };
}

function named({ store }: Call, jobs: Job[], name: string): Job | undefined {
  return jobs.findLast(({ id }) => id === name) ??
    jobs.findLast(({ peerId }) => sameAlias(peerById(store, peerId).alias, name));
}
