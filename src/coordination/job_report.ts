// The message that tells a parent how its job went.
import { readText } from "../platform/files.ts";
import type { Job, JobState } from "../store/jobs.ts";
import { firstOf } from "../util/lists.ts";
import { endOf } from "./job_files.ts";

/** How a job ended, and the message that tells its parent. */
export interface JobEnding {
  state: JobState;
  report: string;
}

/** What is known of a job's run, besides its files `status`, `result` and `log`. */
export interface RunFacts {
  folder: string;
  /** Why it did not run to its end. */
  stop?: { as: "cancelled" | "killed" } | { as: "timed_out"; seconds: number };
  /** The failure that the client reported. */
  error?: string;
  /** The text in `result` was followed by a tool call, or there is none. */
  lacksAnswer?: boolean;
  refused?: readonly string[];
  /** What has become of its worktree. */
  work?: string;
}

// Below the largest body, with room for c2c's own lines.
const RESULT_BYTES = 900 * 1024;
const FAILURE_BYTES = 2000;
const REFUSALS_NAMED = 5;
const LABEL_CHARACTERS = 160;

/** How a job ended. */
export function jobEnding({ id }: Pick<Job, "id">, facts: RunFacts): JobEnding {
  const { folder, error, refused = [], work } = facts;
  const answer = endOf(`${folder}/result`, RESULT_BYTES), log = endOf(`${folder}/log`, FAILURE_BYTES);
  const [state, headline] = verdictOf(facts, { answer, log });
  const labels = [...new Set(refused)].map((label) => `\`${shortened(label, LABEL_CHARACTERS).replace(/\s+/g, " ")}\``);
  const calls = refused.length === 1 ? "a tool call was" : `${refused.length} tool calls were`;
  const refusals = `${state === "done" ? ", but" : ", and"} ${calls} refused: ${
    firstOf(labels, { most: REFUSALS_NAMED })
  }`;
  const parts = [
    `The job ${id} ${headline}${refused.length > 0 ? refusals : ""}.`,
    work,
    answer,
    state === "failed" && (error ? shortened(error, FAILURE_BYTES) : log),
  ];
  return { state, report: parts.filter(Boolean).join("\n\n") };
}

function verdictOf(
  { folder, stop, error, lacksAnswer, refused = [] }: RunFacts,
  { answer, log }: { answer: string; log: string },
): [JobState, headline: string] {
  if (stop?.as === "timed_out") return ["timed_out", `was stopped at its timeout of ${stop.seconds} s`];
  if (stop?.as === "cancelled") return ["cancelled", "was cancelled"];
  if (stop) return ["failed", "has failed: the process that ran it was killed"];
  const status = readText(`${folder}/status`)?.trim();
  if (status !== "0") return ["failed", `has failed (${status ? `exit ${status}` : "killed"})`];
  if (error) return ["failed", "has failed"];
  const isSilent = lacksAnswer || answer === "";
  if (isSilent && (log !== "" || refused.length > 0)) return ["failed", "has failed: it gave no answer"];
  return ["done", refused.length > 0 ? "has ended" : "is done"];
}

function shortened(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit).toWellFormed()}…` : text;
}
