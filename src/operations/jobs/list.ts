import { requireSender } from "../../delivery/registration.ts";
import { runTimers } from "../../delivery/timers.ts";
import { endedJobs, requestCancel, runningJobs } from "../../store/jobs.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { count, flag } from "../fields.ts";
import { operation } from "../operation.ts";
import { JOB_ID, type JobRow, ownJob, rowOf } from "./_lookup.ts";

const ENDED_JOBS_SHOWN = 20;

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
  input: v.object({ job_id: JOB_ID }),
  run(call, { job_id }) {
    const { store } = call, job = ownJob(call, job_id);
    if (job.state !== "running") throw new UserError(`The job ${job.id} has ended already (${job.state})`);
    store.write(() => requestCancel(store, job));
    return { ok: true, job_id: job.id };
  },
});
