import { endOf, jobFolder } from "../../coordination/job_files.ts";
import { runTimers } from "../../delivery/timers.ts";
import { exists } from "../../platform/files.ts";
import { jobOfPeer, type JobState } from "../../store/jobs.ts";
import { type OutputEntry, OutputReader } from "../../supervisor/jobs/output.ts";
import { sleep } from "../../util/wait.ts";
import type { Call } from "../operation.ts";
import { anyJob } from "./_lookup.ts";

/** One step of a job. A `state` comes last. */
export interface LogEntry {
  type: "prompt" | "text" | "tool" | "refused" | "error" | "stderr" | "state";
  text: string;
}

const FOLLOW_EVERY_MS = 250;
const TAIL_BYTES = 4000;

/** What a job has been told, and has said and done. With `follow` it goes on until the job ends. */
export async function* logOfJob(call: Call, name: string, { follow = false } = {}): AsyncGenerator<LogEntry> {
  const { store } = call, job = anyJob(call, name), folder = jobFolder(store, job);
  const reader = new OutputReader(folder, { adapter: await call.client(job.client)?.headless?.() }), log = new Log();
  let state: JobState;
  for (;; await sleep(FOLLOW_EVERY_MS)) {
    await runTimers(store);
    state = jobOfPeer(store, job.peerId)?.state ?? "cancelled";
    for (const entry of reader.read({ hasEnded: state !== "running" })) yield* log.add(entry);
    if (!follow || state !== "running") break;
  }
  yield* log.flush();
  // An earlier release kept only the answer.
  const answer = exists(`${folder}/output`) ? "" : endOf(`${folder}/result`, TAIL_BYTES);
  if (answer) yield { type: "text", text: answer };
  const stderr = state === "done" ? "" : endOf(`${folder}/log`, TAIL_BYTES);
  if (stderr) yield { type: "stderr", text: stderr };
  yield { type: "state", text: state };
}

/** Joins the parts of a text, and drops what a client reports twice. */
class Log {
  readonly #labels = new Map<string, string>();
  readonly #refused = new Set<string>();
  #parts = "";
  #lastText = "";

  *add(entry: OutputEntry): Generator<LogEntry> {
    if (entry.type === "text" && entry.isPart) return void (this.#parts += entry.text);
    yield* this.flush();
    switch (entry.type) {
      case "text":
      case "plain":
        if (entry.text.trim() === "" || (entry.type === "text" && entry.text === this.#lastText)) break;
        yield { type: "text", text: this.#lastText = entry.text };
        break;
      case "prompt":
        this.#lastText = "";
        yield entry;
        break;
      case "tool":
        this.#labels.set(entry.id, entry.label);
        yield { type: "tool", text: entry.label };
        break;
      case "refused":
        if (this.#refused.has(entry.id)) break;
        this.#refused.add(entry.id);
        yield { type: "refused", text: entry.label ?? this.#labels.get(entry.id) ?? "a tool call" };
        break;
      case "error":
        yield { type: "error", text: entry.message };
    }
  }

  *flush(): Generator<LogEntry> {
    if (this.#parts.trim()) yield { type: "text", text: this.#parts };
    this.#parts = "";
  }
}
