import { readText, seekToEnd } from "../platform/files.ts";
import type { Job, JobState } from "../store/jobs.ts";
import type { Store } from "../store/store.ts";

/** How a job ended, and the message that tells its parent. */
export interface JobEnding {
  state: JobState;
  report: string;
}

// Below the largest body, with room for c2c's own lines.
const RESULT_BYTES = 900 * 1024;

const FAILURE_BYTES = 2000;

/** The folder of a job's prompt, output, exit status and worktree. */
export function jobFolder(store: Store, { id }: Job): string {
  return `${store.folder}/jobs/${id}`;
}

/** How a job ended, going by the files that its client left. `remark` follows the first line of the report. */
export function jobEnding(
  store: Store,
  job: Job,
  { stoppedAs, remark }: { stoppedAs?: "cancelled" | "timed_out"; remark?: string },
): JobEnding {
  const folder = jobFolder(store, job), status = readText(`${folder}/status`)?.trim();
  const state = stoppedAs ?? (status === "0" ? "done" : "failed");
  const headline = {
    done: "is done",
    cancelled: "was cancelled",
    timed_out: `was stopped at its timeout of ${Math.round(job.deadline - job.startedAt)} s`,
    failed: `has failed (${status ? `exit ${status}` : "killed"})`,
  }[state];
  const parts = [
    `The job ${job.id} ${headline}.`,
    remark,
    endOf(`${folder}/result`, RESULT_BYTES),
    state === "failed" && endOf(`${folder}/log`, FAILURE_BYTES),
  ];
  return { state, report: parts.filter(Boolean).join("\n\n") };
}

/** The last bytes of a file as text, with its path if there is more. */
function endOf(path: string, limit: number): string {
  using file = Deno.openSync(path, { read: true, write: true, create: true });
  const size = seekToEnd(file);
  const bytes = new Uint8Array(Math.min(size, limit));
  file.seekSync(size - bytes.length, Deno.SeekMode.Start);
  file.readSync(bytes);
  // Each byte that is not UTF-8 would grow to three.
  const text = new TextDecoder().decode(bytes).replaceAll("\ufffd", "?").trim();
  return size > limit ? `(The whole text is in ${path})\n…${text}` : text;
}
