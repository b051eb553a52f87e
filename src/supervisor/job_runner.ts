import { type JobEnding, jobEnding, jobFolder } from "../coordination/job_report.ts";
import { finishJob } from "../coordination/jobs.ts";
import { endSession } from "../delivery/turn/runner.ts";
import type { Context } from "../identity/context.ts";
import { makePrivateFolder, realPath, writeDurably } from "../platform/files.ts";
import { watchEvents } from "../platform/watch.ts";
import { addWorktree, leaveWorktree } from "../repository/job_worktree.ts";
import { doorbellOf } from "../store/doorbell.ts";
import { type Job, jobOfPeer, recordJobWorktree } from "../store/jobs.ts";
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
  endSession(store, peerById(store, job.peerId));
}

async function work(
  context: Context<ScrubbedClient>,
  { job, order }: { job: Job; order: JobOrder },
): Promise<JobEnding> {
  const { store } = context;
  const peer = peerById(store, job.peerId);
  const folder = jobFolder(store, job);
  makePrivateFolder(folder);
  writeDurably(`${folder}/prompt`, new TextEncoder().encode(order.prompt));
  const worktree = order.inWorktree
    ? addWorktree(context.cwd, { path: `${folder}/worktree`, branch: `c2c/${job.id}` })
    : undefined;
  if (worktree) recordJobWorktree(store, job, realPath(worktree.path));
  const helper = startHelper(["/bin/sh", "-c", REDIRECTED, folder, ...order.command], {
    cwd: worktree?.path ?? context.cwd,
    log: `${folder}/log`,
    env: environmentOf(context, { peer, cwd: worktree?.path ?? context.cwd }),
  });

  const ended = new AbortController();
  helper.ended.then(() => ended.abort());
  let stoppedAs: "cancelled" | "timed_out" | undefined;
  try {
    // `watchInbox` is not used, since it stops when a newer c2c upgrades the store, and that would end the job early.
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
  return jobEnding(store, job, { stoppedAs, remark: worktree && leaveWorktree(worktree) });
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
