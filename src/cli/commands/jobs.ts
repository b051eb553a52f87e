import { cancelJob, listJobs } from "../../operations/jobs/list.ts";
import type { LogEntry } from "../../operations/jobs/log.ts";
import { continueJob, spawn as spawnJob } from "../../operations/jobs/spawn.ts";
import { perform } from "../../operations/operation.ts";
import { localTime } from "../../platform/time_zone.ts";
import { parseDuration } from "../../util/duration.ts";
import { UsageError } from "../../util/errors.ts";
import { escapeUntrusted } from "../../util/escape.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";
import { consentFrom, YES_FLAG } from "../consent.ts";
import { grid } from "../grid.ts";
import { interruptibly } from "../interrupt.ts";
import { parseCount } from "../parse.ts";
import { columns, orElse } from "../render.ts";
import { note, print, printJson } from "../streams.ts";
import { STDIN_FLAG, textFrom } from "../text_input.ts";
import { nameCell, stateCell, timeCell } from "../views.ts";

const LOG_PREFIXES = { prompt: "> ", text: "", tool: "- ", refused: "refused: ", error: "error: ", stderr: "stderr: " };
const LOGGED_CHARACTERS = 300;

const spawn = command({
  summary: "Start a headless agent on a task; its result comes back as mail, and wakes you",
  operands: "CLIENT [MESSAGE...]",
  flags: {
    worktree: { help: "Give it a git worktree and a branch of its own, which it may edit" },
    timeout: { value: "DURATION", help: "When to stop it (30m)" },
    "client-arg": { value: "ARG", repeats: true, help: "One word for the client's command line" },
    ...STDIN_FLAG,
  },
  examples: [
    "c2c spawn CLIENT --worktree 'Fix the failing test'",
    "c2c spawn CLIENT --client-arg=--model=NAME 'Review the last commit'",
  ],
  async run({ call, flags, operands: [client, ...words], reply }) {
    const job = await perform(call, spawnJob, {
      client: client!,
      prompt: await textFrom(flags, words),
      worktree: flags.worktree,
      timeout_sec: secondsOf(flags.timeout),
      client_args: flags["client-arg"],
    });
    reply(job, ({ job_id, alias }) => `started ${job_id} as ${alias}`);
    if (job.warning) note(`warning: ${job.warning}`);
  },
});

const followUp = command({
  summary: "Give a job that has ended a follow-up, in the same conversation and worktree",
  operands: "JOB [MESSAGE...]",
  flags: { timeout: { value: "DURATION", help: "When to stop it (as before)" }, ...STDIN_FLAG },
  examples: ["c2c jobs continue JOB 'Add a test for that'"],
  async run({ call, flags, operands: [job_id, ...words], reply }) {
    const input = { job_id: job_id!, prompt: await textFrom(flags, words), timeout_sec: secondsOf(flags.timeout) };
    const job = await perform(call, continueJob, input);
    reply(job, ({ job_id, alias }) => `continuing ${job_id} as ${alias}`);
    if (job.warning) note(`warning: ${job.warning}`);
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
      await perform(call, listJobs, { all: flags.all, limit: parseCount("--limit", flags.limit) }),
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
    reply(perform(call, cancelJob, { job_id: operands[0]! }), ({ job_id }) => `cancelling ${job_id}`);
  },
});

const log = command({
  summary: "Show what a job has been told, and has said and done",
  operands: "JOB",
  flags: { follow: { also: ["-f"], help: "Go on until it ends; with --json, one object a line" } },
  async run({ call, flags: { follow, json }, operands, reply }) {
    const entries = (await import("../../operations/jobs/log.ts")).logOfJob(call, operands[0]!, { follow });
    if (!follow) return reply(await Array.fromAsync(entries), (all) => all.map(logLine));
    for await (const entry of entries) json ? printJson(entry, 0) : print(escapeUntrusted(logLine(entry)));
  },
});

const diff = command({
  summary: "Show the work of a job that your branch lacks",
  operands: "JOB",
  flags: { stat: { help: "Only count the lines of each file" } },
  access: "setup",
  async run({ call, flags, operands, reply }) {
    const { diffJob } = await import("../../operations/jobs/work.ts");
    reply(
      await perform(call, diffJob, { job_id: operands[0]!, stat: flags.stat }),
      ({ diff }) => orElse(diff ? [diff.replace(/\n$/, "")] : [], "(nothing to merge)"),
    );
  },
});

const merge = command({
  summary: "Merge the work of a job into the branch that is checked out here, if it passes the check of c2c.toml",
  operands: "JOB",
  flags: YES_FLAG,
  access: "setup",
  async run({ call, flags, operands, reply }) {
    const { mergeJob, planJobMerge } = await import("../../operations/jobs/work.ts");
    const { approvedMerging } = await import("../../operations/team/planning.ts");
    const planned = await planJobMerge(call, operands[0]!),
      { commands } = await approvedMerging(call, consentFrom(flags));
    return interruptibly(call, async (call) => {
      reply(
        await mergeJob(call, { ...planned, commands }),
        ({ message, job_id }) => [message, `\`c2c jobs rm ${job_id}\` removes its worktree`],
      );
    });
  },
});

const remove = command({
  summary: "Remove a job that has ended, with its worktree and its branch",
  operands: "JOB",
  flags: { force: { help: "Discard work that is not merged" } },
  access: "setup",
  async run({ call, flags, operands, reply }) {
    const { removeJob } = await import("../../operations/jobs/work.ts");
    reply(await perform(call, removeJob, { job_id: operands[0]!, ...flags }), ({ job_id }) => `removed ${job_id}`);
  },
});

const run = command({
  summary: "Be a job's runner; `c2c spawn` starts this",
  operands: "[STEP] [SETTINGS]",
  flags: BROKER_ROOT_FLAG,
  access: "setup",
  async run({ call, operands: [step, settings], reply }) {
    if (!["check", "work", "recover", "acp"].includes(step!)) {
      throw new UsageError("This is not to be run by hand: use `c2c spawn`");
    }
    const input = await new Response(Deno.stdin.readable).text();
    if (step === "acp") {
      await (await import("../../supervisor/jobs/acp.ts")).runAcpRound(JSON.parse(settings!), input);
    } else if (step === "check") {
      reply(await (await import("../../supervisor/jobs/preflight.ts")).preflight(call, JSON.parse(input)), () => []);
    } else {
      const { runJob } = await import("../../supervisor/jobs/runner.ts");
      await runJob(call, JSON.parse(input), { isRecovery: step === "recover" });
    }
  },
});

function secondsOf(duration: string | undefined): number | undefined {
  return duration === undefined ? undefined : Math.ceil(parseDuration(duration));
}

function logLine({ type, text }: LogEntry): string {
  if (type === "state") return `(${text})`;
  const isCut = ["prompt", "tool", "refused"].includes(type) && text.length > LOGGED_CHARACTERS;
  return LOG_PREFIXES[type] + (isCut ? `${text.slice(0, LOGGED_CHARACTERS).toWellFormed()}…` : text);
}

export default {
  spawn,
  jobs,
  "jobs log": log,
  "jobs diff": diff,
  "jobs merge": merge,
  "jobs continue": followUp,
  "jobs cancel": cancel,
  "jobs rm": remove,
  "jobs run": run,
};
