import type { KnownClient } from "../../client_api/client.ts";
import * as v from "../../util/schema.ts";
import { count, flag, text } from "../fields.ts";
import { type Operation, operation, perform } from "../operation.ts";
import { JOB_ID, ownJob } from "./_lookup.ts";

const DEFAULT_TIMEOUT_SECONDS = 30 * 60;

const JOB_FIELDS = {
  prompt: text("The whole task: the job sees nothing of your conversation"),
  worktree: flag("Give it a git worktree and a branch of its own, which it may edit"),
  timeout_sec: count("When to stop it", DEFAULT_TIMEOUT_SECONDS),
  client_args: v.optional(v.pipe(v.array(v.string()), v.description("Options for the client"))),
};

/** Starts a headless agent. */
export const spawn = operation({
  name: "spawn",
  description: "Start a headless agent on a task. Its result wakes you.",
  input: v.object({ client: text("Which client"), ...JOB_FIELDS }),
  async run(call, { client, prompt, worktree, timeout_sec, client_args = [] }) {
    const order = {
      id: `job-${crypto.randomUUID().slice(0, 8)}`,
      client,
      clientArgs: client_args,
      origin: call.cwd,
      timeoutSeconds: timeout_sec,
    };
    return await (await import("./_start.ts")).startJob(call, { ...order, wantsWorktree: worktree }, { prompt });
  },
});

/** Gives a job that has ended another prompt. */
export const continueJob = operation({
  name: "continue_job",
  description: "Give a job that has ended a follow-up, in the same conversation and worktree. Its result wakes you.",
  tool: "needsApproval",
  input: v.object({
    job_id: JOB_ID,
    prompt: text("What it is to do next"),
    timeout_sec: v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(0), v.description("When to stop it"))),
  }),
  async run(call, { job_id, prompt, timeout_sec }) {
    const job = ownJob(call, job_id), { orderToContinue, startJob } = await import("./_start.ts");
    const order = orderToContinue(call, job), timeoutSeconds = timeout_sec ?? order.timeoutSeconds;
    const proposal = { ...order, timeoutSeconds, wantsWorktree: order.worktree !== undefined };
    return await startJob(call, proposal, { prompt, ended: job });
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
