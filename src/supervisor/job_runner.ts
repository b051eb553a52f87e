import { finishJob } from "../coordination/jobs.ts";
import type { Context } from "../identity/context.ts";
import { retire } from "../identity/liveness.ts";
import { makePrivateFolder, readText, seekToEnd, writeDurably } from "../platform/files.ts";
import { watchEvents } from "../platform/watch.ts";
import { addWorktree, leaveWorktree } from "../repository/job_worktree.ts";
import { doorbellOf } from "../store/doorbell.ts";
import { type Job, jobOfPeer, type JobState } from "../store/jobs.ts";
import { takeLock } from "../store/locks.ts";
import { type Peer, peerById } from "../store/peers.ts";
import { now } from "../store/store.ts";
import { messageOf } from "../util/errors.ts";
import { basename } from "../util/paths.ts";
import { sleep } from "../util/wait.ts";
import { type ScrubbedClient, withoutIdentity } from "./environment.ts";
import { startHelper } from "./helper.ts";

/** What a runner is told on its standard input, which keeps the prompt out of `ps`. */
export interface JobOrder {
  peerId: number;
  /** Runs the client with no terminal, on a prompt from its standard input, and prints its last answer. */
  command: string[];
  prompt: string;
  inWorktree: boolean;
}

// Below the largest body, with room for c2c's own lines.
const RESULT_BYTES = 900 * 1024;
const FAILURE_BYTES = 2000;
const FULL_INBOX_PAUSE_MS = 5000;
const REDIRECTED = '"$@" <"$0/prompt" >"$0/result"; echo $? >"$0/status"';

/** Runs one job to its end, and mails its parent how that went. */
export async function runJob(context: Context<ScrubbedClient>, order: JobOrder): Promise<void> {
  const { store } = context;
  using lock = await takeLock(store, { peerId: order.peerId, role: "job" });
  const job = jobOfPeer(store, order.peerId);
  if (!lock || job?.state !== "running") return;
  const outcome = await work(context, { job, order })
    .catch((error) => ({ state: "failed" as const, report: `The job ${job.id} has failed: ${messageOf(error)}` }));
  while (!finishJob(store, job, outcome)) await sleep(FULL_INBOX_PAUSE_MS);
  retire(store, peerById(store, job.peerId));
}

async function work(
  context: Context<ScrubbedClient>,
  { job, order }: { job: Job; order: JobOrder },
): Promise<{ state: JobState; report: string }> {
  const { store } = context;
  const peer = peerById(store, job.peerId);
  const folder = `${store.folder}/jobs/${job.id}`;
  makePrivateFolder(folder);
  writeDurably(`${folder}/prompt`, new TextEncoder().encode(order.prompt));
  const worktree = order.inWorktree
    ? addWorktree(context.cwd, { path: `${folder}/worktree`, branch: `c2c/${job.id}` })
    : undefined;
  const helper = startHelper(["/bin/sh", "-c", REDIRECTED, folder, ...order.command], {
    cwd: worktree?.path ?? context.cwd,
    log: `${folder}/log`,
    env: environmentOf(context, { peer, cwd: worktree?.path ?? context.cwd }),
  });

  const ended = new AbortController();
  helper.ended.then(() => ended.abort());
  let stoppedAs: JobState | undefined;
  try {
    // Not `watchInbox`, which stops at a store that a newer c2c has upgraded: that must not cost a job its work.
    const isDoorbell = (path: string): boolean => basename(path) === basename(doorbellOf(peer));
    for await (const _ of watchEvents([peer.brokerRoot], { isDoorbell, signal: ended.signal })) {
      stoppedAs = jobOfPeer(store, job.peerId)!.isCancelled
        ? "cancelled"
        : now() > job.deadline
        ? "timed_out"
        : undefined;
      if (stoppedAs) break;
    }
  } finally {
    await helper.stop();
  }

  const status = readText(`${folder}/status`)?.trim();
  const state = stoppedAs ?? (status === "0" ? "done" : "failed");
  const headline = {
    done: "is done",
    cancelled: "was cancelled",
    timed_out: `was stopped at its timeout of ${Math.round(job.deadline - job.startedAt)} s`,
    failed: `has failed (${status ? `exit ${status}` : "killed"})`,
  }[state as Exclude<JobState, "running">];
  const parts = [
    `The job ${job.id} ${headline}.`,
    worktree && leaveWorktree(worktree),
    endOf(`${folder}/result`, RESULT_BYTES),
    state === "failed" && endOf(`${folder}/log`, FAILURE_BYTES),
  ];
  return { state, report: parts.filter(Boolean).join("\n\n") };
}

function environmentOf(
  context: Context<ScrubbedClient>,
  { peer, cwd }: { peer: Peer; cwd: string },
): Record<string, string> {
  return {
    ...withoutIdentity(Deno.env.toObject(), context.clients),
    ...(context.roots.named && { C2C_MCP_BROKER_ROOT: context.roots.named }),
    C2C_MCP_SESSION_ID: peer.sessionId,
    C2C_MCP_CLIENT_TYPE: peer.client!,
    PWD: cwd,
  };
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
