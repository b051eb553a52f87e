import * as operations from "../../operations/coordination/jobs.ts";
import { perform } from "../../operations/operation.ts";
import { localTime } from "../../platform/time_zone.ts";
import { parseDuration } from "../../util/duration.ts";
import { UsageError } from "../../util/errors.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";
import { grid } from "../grid.ts";
import { parseCount } from "../parse.ts";
import { columns, orElse } from "../render.ts";
import { STDIN_FLAG, textFrom } from "../text_input.ts";
import { nameCell, stateCell, timeCell } from "../views.ts";

const spawn = command({
  summary: "Start a headless agent on a task; its result comes back as mail, and wakes you",
  operands: "CLIENT [MESSAGE...]",
  flags: {
    worktree: { help: "Give it a git worktree and a branch of its own" },
    timeout: { value: "DURATION", help: "When to stop it (30m)" },
    ...STDIN_FLAG,
  },
  examples: ["c2c spawn CLIENT --worktree 'Fix the failing test'"],
  async run({ call, flags, operands: [client, ...words], reply }) {
    const timeout_sec = flags.timeout === undefined ? undefined : Math.ceil(parseDuration(flags.timeout));
    const input = { client: client!, prompt: await textFrom(flags, words), worktree: flags.worktree, timeout_sec };
    reply(await perform(call, operations.spawn, input), ({ job_id, alias }) => `started ${job_id} as ${alias}`);
  },
});

const jobs = command({
  summary: "Show the jobs that you have started",
  flags: {
    all: { also: ["-a"], help: "Everyone's" },
    limit: { value: "N", also: ["-n"], help: "How many ended jobs (20)" },
  },
  async run({ call, flags, reply }) {
    reply(
      await perform(call, operations.listJobs, { all: flags.all, limit: parseCount("--limit", flags.limit) }),
      (rows) =>
        orElse(
          columns(rows.map((job) => [job.job_id, job.alias, job.state, localTime(job.started_at), job.summary])),
          "(no jobs)",
        ),
      (rows) =>
        grid(
          ["JOB", "ALIAS", "STATE", "STARTED", "TASK"],
          rows.map((
            job,
          ) => [nameCell(job.job_id), job.alias, stateCell(job.state), timeCell(job.started_at), job.summary]),
        ),
    );
  },
});

const cancel = command({
  summary: "End a job, and the jobs that it started",
  operands: "JOB",
  run({ call, operands, reply }) {
    reply(perform(call, operations.cancelJob, { job_id: operands[0]! }), ({ job_id }) => `cancelling ${job_id}`);
  },
});

const run = command({
  summary: "Be a job's runner; `c2c spawn` starts this",
  flags: BROKER_ROOT_FLAG,
  access: "setup",
  async run({ call }) {
    const order = await new Response(Deno.stdin.readable).json().catch(() => {
      throw new UsageError("This is not to be run by hand: use `c2c spawn`");
    });
    await (await import("../../supervisor/job_runner.ts")).runJob(call, order);
  },
});

export default { spawn, jobs, "jobs cancel": cancel, "jobs run": run };
