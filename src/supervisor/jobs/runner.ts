// Runs one job to its end, and mails its parent how that went.
import { type JobEnding, jobEnding, type RunFacts } from "../../coordination/job_report.ts";
import { finishJob, savedEnding, saveEnding } from "../../coordination/jobs.ts";
import type { Client } from "../../delivery/client.ts";
import { endSession } from "../../delivery/turn/runner.ts";
import { LAUNCHED_SESSION_VARIABLE } from "../../identity/ancestry.ts";
import type { Context } from "../../identity/context.ts";
import { exists, readText, removeFile, writeDurably } from "../../platform/files.ts";
import { watchEvents } from "../../platform/watch.ts";
import { openWorktree } from "../../repository/work/record.ts";
import { doorbellOf } from "../../store/doorbell.ts";
import { type Job, jobOfPeer, recordJobWorktree } from "../../store/jobs.ts";
import { takeLock } from "../../store/locks.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { AwakeClock } from "../../util/awake_clock.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { basename } from "../../util/paths.ts";
import { sleep } from "../../util/wait.ts";
import { type ScrubbedClient, withoutIdentity } from "../environment.ts";
import { startHelper } from "../helper.ts";
import { Offspring } from "../offspring.ts";
import type { HeadlessAdapter, HeadlessRun } from "./headless.ts";
import { type JobRun, saveOrder } from "./order.ts";
import { appendEntries, type Outcome, outcomeOf, OutputReader } from "./output.ts";
import { enterWorkplace, leaveWorkplace, type Workplace } from "./workplace.ts";

/** A call that knows the clients' headless modes. */
export type JobContext = Context<ScrubbedClient & Client & { headless?: () => Promise<HeadlessAdapter> }>;

const FULL_INBOX_PAUSE_MS = 5000;
const LOCK_PAUSE_MS = 50;
const REDIRECTED = '"$@" <"$0/prompt" >>"$0/output"; echo $? >"$0/status"';
// A job has no terminal, and must not be taken for the one in which its parent runs.
const PANE_VARIABLES = ["TMUX_PANE", "HERDR_PANE_ID"];
const MAX_NUDGES = 5;
const NUDGE = "That call needs approval, and nobody is here to give it. Do not try it again, or another way around. " +
  "Do what you can without it, and then give your last answer, which says what is left undone.";

/** The headless mode of a job's client. */
export function adapterOf(context: JobContext, { client }: { client: string }): Promise<HeadlessAdapter> {
  const load = context.client(client)?.headless;
  if (!load) throw new UserError(`This c2c cannot run ${client} as a job`);
  return load();
}

/** Runs a job. With `isRecovery`, its runner has been killed or has crashed, and this does only what that left undone. */
export async function runJob(context: JobContext, run: JobRun, { isRecovery = false } = {}): Promise<void> {
  const { store } = context;
  const current = (): Job | undefined => {
    const job = jobOfPeer(store, run.peerId);
    return job?.startedAt === run.startedAt ? job : undefined;
  };
  // The runner of the job's last run may still be on its way out.
  let held: Deno.FsFile | undefined;
  while (current() && !(held = await takeLock(store, { peerId: run.peerId, role: "job" }))) await sleep(LOCK_PAUSE_MS);
  using _lock = held;
  const job = current();
  if (!job || (job.state !== "running" && !isRecovery)) return;
  const runner = new Runner(context, { job, run, adapter: await adapterOf(context, run) });
  const ending = savedEnding(run.folder) ?? await (isRecovery ? runner.recover() : runner.work());
  // If the store has been upgraded meanwhile, a newer c2c delivers this.
  saveEnding(run.folder, ending);
  const finish = (): boolean =>
    store.write(() => {
      if (!current()) return true;
      if (run.worktree && !exists(run.worktree.path)) recordJobWorktree(store, job, null);
      if (!finishJob(store, job, ending)) return false;
      endSession(store, peerById(store, job.peerId));
      return true;
    });
  while (!finish()) await sleep(FULL_INBOX_PAUSE_MS);
}

class Runner {
  readonly #context: JobContext;
  readonly #job: Job;
  readonly #run: JobRun;
  readonly #adapter: HeadlessAdapter;
  readonly #peer: Peer;
  readonly #offspring: Offspring;

  constructor(context: JobContext, { job, run, adapter }: { job: Job; run: JobRun; adapter: HeadlessAdapter }) {
    this.#context = context;
    this.#job = job;
    this.#run = { ...run };
    this.#adapter = adapter;
    this.#peer = peerById(context.store, job.peerId);
    this.#offspring = new Offspring(context, run.mark);
  }

  async work(): Promise<JobEnding> {
    const { folder } = this.#run;
    let workplace: Workplace | undefined;
    try {
      workplace = await enterWorkplace(this.#context, { job: this.#job, order: this.#run });
      const clock = new AwakeClock();
      for (let nudges = 0;; nudges++) {
        const stop = this.#stopReason(clock) ?? await this.#runClient(clock), outcome = this.#readOutcome();
        const goesOn = this.#adapter.stopsAtRefusal && outcome.endsInRefusal && outcome.conversationId;
        if (stop || !goesOn || nudges === MAX_NUDGES) return await this.#conclude(outcome, { stop, workplace });
        writeDurably(`${folder}/prompt`, new TextEncoder().encode(NUDGE));
        appendEntries(folder, [{ type: "prompt", text: NUDGE }]);
        removeFile(`${folder}/status`);
      }
    } catch (error) {
      const report = [`The job ${this.#job.id} has failed: ${messageOf(error)}`, await this.#leave(workplace)];
      return { state: "failed", report: report.filter(Boolean).join("\n\n") };
    }
  }

  async recover(): Promise<JobEnding> {
    const { folder, worktree: place } = this.#run;
    const stop = exists(`${folder}/status`) ? undefined : { as: "killed" as const };
    await this.#offspring.end();
    const worktree = place && openWorktree(this.#context, place.path);
    return await this.#conclude(this.#readOutcome(), { stop, workplace: worktree && { worktree } });
  }

  /** Runs the client on the job's prompt, and ends all that it has started. It says why, if that was early. */
  async #runClient(clock: AwakeClock): Promise<RunFacts["stop"]> {
    const { folder } = this.#run, request = this.#request(), plan = this.#adapter.plan(request), peer = this.#peer;
    for (const [name, text] of Object.entries(plan.files ?? {})) {
      writeDurably(`${folder}/${name}`, new TextEncoder().encode(text));
    }
    const helper = startHelper(["/bin/sh", "-c", REDIRECTED, folder, ...plan.command], {
      cwd: request.cwd,
      log: `${folder}/log`,
      env: { ...this.#environment(), PWD: request.cwd, ...plan.env },
    });
    const ended = new AbortController();
    helper.ended.then(() => ended.abort());
    try {
      using _following = this.#offspring.follow(helper.pid);
      // `watchInbox` is not used, since it stops when a newer c2c upgrades the store, and that would end the job early.
      const isDoorbell = (path: string): boolean => basename(path) === basename(doorbellOf(peer));
      for await (const _ of watchEvents([peer.brokerRoot], { isDoorbell, signal: ended.signal })) {
        const stop = this.#stopReason(clock);
        if (stop) return stop;
      }
    } finally {
      this.#offspring.find(ended.signal.aborted ? undefined : helper.pid);
      await helper.stop();
      await this.#offspring.end();
    }
  }

  #stopReason(clock: AwakeClock): RunFacts["stop"] {
    const seconds = this.#run.timeoutSeconds;
    if (jobOfPeer(this.#context.store, this.#job.peerId)?.isCancelled) return { as: "cancelled" };
    return clock.seconds() > seconds ? { as: "timed_out", seconds } : undefined;
  }

  /** What the run has come to so far. It keeps the conversation's id for the next prompt. */
  #readOutcome(): Outcome {
    const run = this.#run, { folder, offset } = run, adapter = this.#adapter;
    const read = (): Outcome => {
      const outcome = outcomeOf(new OutputReader(folder, { adapter, offset }).read({ hasEnded: true }));
      run.conversationId = outcome.conversationId ?? run.conversationId;
      return outcome;
    };
    let outcome = read();
    const recalled = adapter.recall?.(this.#request(), readText(`${folder}/log`) ?? "") ?? [];
    if (recalled.length > 0) {
      appendEntries(folder, recalled);
      outcome = read();
    }
    if (exists(`${folder}/order.json`)) saveOrder(this.#context.store, run);
    return outcome;
  }

  async #conclude(
    { answer, lastWords, error, refused }: Outcome,
    { stop, workplace }: Pick<RunFacts, "stop"> & { workplace?: Workplace },
  ): Promise<JobEnding> {
    const { folder } = this.#run, work = await this.#leave(workplace);
    writeDurably(`${folder}/result`, new TextEncoder().encode(lastWords));
    return jobEnding(this.#job, { folder, stop, error, lacksAnswer: answer === "", refused, work });
  }

  async #leave(workplace: Workplace | undefined): Promise<string | undefined> {
    return workplace && await leaveWorkplace(workplace, { job: this.#job, order: this.#run });
  }

  #request(): HeadlessRun {
    const { program, clientArgs, origin, worktree, conversationId, folder } = this.#run, { env } = this.#context;
    const place = { origin, cwd: worktree?.cwd ?? origin, worktree: worktree?.path };
    return { program, clientArgs, env, conversationId, folder, ...place };
  }

  #environment(): Record<string, string> {
    const { clients, roots } = this.#context, inherited = withoutIdentity(Deno.env.toObject(), clients);
    const env = {
      ...inherited,
      ...this.#run.mark,
      ...(roots.named && { C2C_MCP_BROKER_ROOT: roots.named }),
      C2C_MCP_SESSION_ID: this.#peer.sessionId,
      [LAUNCHED_SESSION_VARIABLE]: this.#peer.sessionId,
      C2C_MCP_CLIENT_TYPE: this.#run.client,
    };
    return Object.fromEntries(Object.entries(env).filter(([name]) => !PANE_VARIABLES.includes(name)));
  }
}
