import type { KnownClient } from "../../client_api/client.ts";
import { register, requireSender } from "../../delivery/registration.ts";
import { runTimers } from "../../delivery/timers.ts";
import { detachedCommand } from "../../platform/children.ts";
import { outputOf } from "../../platform/run_program.ts";
import { selfCommand } from "../../platform/self.ts";
import { requireHead } from "../../repository/job_worktree.ts";
import { encodeBody, MAX_BODY_BYTES, oversizeBody } from "../../store/bodies.ts";
import {
  endedJobs,
  insertJob,
  type Job,
  jobOfPeer,
  jobsOf,
  type JobState,
  requestCancel,
  runningJobs,
} from "../../store/jobs.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import type { JobOrder } from "../../supervisor/job_runner.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { quoted, sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { count, flag, present, text } from "../fields.ts";
import { type Call, type Operation, operation, perform } from "../operation.ts";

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
}

const MAX_DEPTH = 2;
const ENDED_JOBS_SHOWN = 20;
const MAX_RUNNING = 8;
const DEFAULT_TIMEOUT_SECONDS = 30 * 60;
const SUMMARY_CHARACTERS = 80;

const JOB_FIELDS = {
  prompt: text("The whole task: the job sees nothing of your conversation"),
  worktree: flag("Give it a git worktree and a branch of its own"),
  timeout_sec: count("When to stop it", DEFAULT_TIMEOUT_SECONDS),
};

/** Starts a headless agent. */
export const spawn = operation({
  name: "spawn",
  description: "Start a headless agent on a task. Its result wakes you.",
  input: v.object({ client: text("Which client"), ...JOB_FIELDS }),
  async run(call, { client: name, prompt, worktree, timeout_sec }): Promise<JobRow> {
    const { store } = call;
    const command = headlessCommand(call, name);
    if (prompt.trim() === "") throw new BadCombination("The prompt is missing: say what the job is to do");
    if (encodeBody(prompt).length > MAX_BODY_BYTES) throw oversizeBody();
    if (worktree) requireHead(call.cwd);
    const parent = requireSender(call);
    const { broker } = call;
    const id = `job-${crypto.randomUUID().slice(0, 8)}`;
    const peer = store.write(() => {
      const depth = (jobOfPeer(store, parent.id)?.depth ?? 0) + 1;
      if (depth > MAX_DEPTH) {
        throw new UserError(`Jobs may be nested ${MAX_DEPTH} deep, which is the limit: do this one yourself`);
      }
      if (runningJobs(store, parent.id).length >= MAX_RUNNING) {
        throw new UserError(`You have ${MAX_RUNNING} running jobs, which is the limit: wait for one, or cancel one`);
      }
      const peer = register(call, broker, { sessionId: id, client: name, skipsRememberedAlias: true });
      const summary = prompt.slice(0, SUMMARY_CHARACTERS).toWellFormed();
      insertJob(store, {
        peerId: peer.id,
        id,
        parentId: parent.id,
        depth,
        client: name,
        summary,
        deadline: now() + timeout_sec,
      });
      return peer;
    });
    await startRunner(call, {
      peerId: peer.id,
      command,
      prompt: `${briefing(peer, parent)}\n\n${prompt}`,
      inWorktree: worktree,
    });
    return rowOf(call, jobOfPeer(store, peer.id)!);
  },
});

/** The caller's jobs. */
export const listJobs = operation({
  name: "jobs",
  description: "The jobs that you have started, and how each stands.",
  tool: "preApproved",
  input: v.object({ all: flag("Everyone's"), limit: count("How many ended jobs", ENDED_JOBS_SHOWN) }),
  async run(call, { all, limit }): Promise<JobRow[]> {
    const { store } = call;
    await runTimers(store);
    const parentId = all ? undefined : requireSender(call).id;
    const ended = endedJobs(store, { parentId, limit: limit + 1 });
    if (ended.splice(limit).length > 0) call.note("Older jobs are left out: a higher --limit shows them");
    return [...ended, ...runningJobs(store, parentId)].sort((a, b) => a.peerId - b.peerId).map((job) =>
      rowOf(call, job)
    );
  },
});

/** Ends a job. */
export const cancelJob = operation({
  name: "cancel_job",
  description: "End a job that you started, and the jobs that it started.",
  tool: "needsApproval",
  input: v.object({ job_id: text("Its id or its alias") }),
  run(call, { job_id }) {
    const { store } = call;
    const caller = requireSender(call);
    const job = jobsOf(store, caller.brokerKind === "person" ? undefined : caller.id)
      .findLast(({ id, peerId }) => id === job_id || sameAlias(peerById(store, peerId).alias, job_id));
    if (!job) throw new UserError(`You have no job ${quoted(job_id)}: \`c2c jobs\` shows yours`);
    if (job.state !== "running") throw new UserError(`The job ${job.id} has ended already (${job.state})`);
    store.write(() => requestCancel(store, job));
    return { ok: true, job_id: job.id };
  },
});

/** `spawn` as one tool for each client that can run headless. Starting a program is never pre-approved. */
export function spawnTools(clients: readonly KnownClient[]): Operation[] {
  return clients.filter(({ headless }) => headless).map(({ name, title }) =>
    operation({
      name: `spawn_${name}`,
      description: `Start a headless ${title} on a task. Its result wakes you, so go on working or end your turn.`,
      tool: "needsApproval",
      input: v.object(JOB_FIELDS),
      run: (call, input) => perform(call, spawn, { ...input, client: name }),
    })
  );
}

function headlessCommand(call: Call, name: string): string[] {
  const [program, ...args] = call.client(name)?.headless ?? [];
  if (!program) {
    const able = call.clients.filter(({ headless }) => headless).map(({ name }) => name);
    throw new UserError(`Cannot run ${quoted(name)} as a job: choose ${able.join(", ")}`);
  }
  const path = outputOf("/bin/sh", { args: ["-c", 'command -v "$0"', program] });
  if (path?.startsWith("/")) return [path, ...args];
  throw new UserError(`Cannot find "${program}" on the PATH: install it, or choose another client`);
}

function briefing(job: Peer, parent: Peer): string {
  return `You are ${job.alias}, running a job for the agent ${parent.alias} with nobody watching. Your last answer is ` +
    "sent to it as the result, so make that complete. The task:";
}

async function startRunner({ cwd, roots }: Call, order: JobOrder): Promise<void> {
  const command = [...selfCommand(), "jobs", "run", ...roots.named ? ["--broker-root", roots.named] : []];
  const runner = detachedCommand(command, { cwd, stdin: "piped" }).spawn();
  runner.unref();
  const writer = runner.stdin.getWriter();
  await writer.write(new TextEncoder().encode(JSON.stringify(order)));
  await writer.close();
}

function rowOf({ store }: Call, job: Job): JobRow {
  return {
    job_id: job.id,
    alias: peerById(store, job.peerId).alias,
    client: job.client,
    parent: peerById(store, job.parentId).alias,
    state: job.state,
    summary: job.summary,
    started_at: job.startedAt,
    ...present({ ended_at: job.endedAt, result_message_id: job.resultId }),
  };
}
