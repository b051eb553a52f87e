// Starts one run of a job, the first or a follow-up.
import { jobFolder } from "../../coordination/job_files.ts";
import { prepareToRegister, register, requireSender } from "../../delivery/registration.ts";
import { makePrivateFolder, removeFile, statOf, writeDurably } from "../../platform/files.ts";
import { outputOf } from "../../platform/run_program.ts";
import { encodeBody, MAX_BODY_BYTES, oversizeBody } from "../../store/bodies.ts";
import { brokerById } from "../../store/brokers.ts";
import { insertJob, type Job, jobOfPeer, reopenJob, runningJobs } from "../../store/jobs.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { now } from "../../store/store.ts";
import { clearJob, startRunner } from "../../supervisor/jobs/launch.ts";
import { type JobOrder, savedOrder, saveOrder } from "../../supervisor/jobs/order.ts";
import { appendEntries } from "../../supervisor/jobs/output.ts";
import type { Proposal } from "../../supervisor/jobs/preflight.ts";
import { newMark } from "../../supervisor/offspring.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { firstOf } from "../../util/lists.ts";
import { quoted } from "../../util/names.ts";
import { present } from "../fields.ts";
import type { Call } from "../operation.ts";
import { type JobRow, requireEnded, rowOf } from "./_lookup.ts";

const MAX_DEPTH = 2;
const MAX_RUNNING = 8;
const SUMMARY_CHARACTERS = 80;

/** The order under which a job that has ended would go on. */
export function orderToContinue({ store }: Call, job: Job): JobOrder {
  requireEnded(job);
  const order = savedOrder(store, job);
  if (order?.conversationId) return order;
  const cause = order ? "its client began no conversation" : "it was started in a sandbox, or by an earlier release";
  throw new UserError(`Cannot continue the job ${job.id}, since ${cause}: start a new one with \`c2c spawn\``);
}

/** Starts a new job or, given one that has `ended`, its follow-up. */
export async function startJob(
  call: Call,
  proposal: Proposal,
  { prompt, ended }: { prompt: string; ended?: Job },
): Promise<JobRow & { warning?: string }> {
  const { store } = call, program = programOf(call, proposal.client);
  if (prompt.trim() === "") throw new BadCombination("The prompt is missing: say what the job is to do");
  if (encodeBody(prompt).length > MAX_BODY_BYTES) throw oversizeBody();
  const { worktree, uncommitted } = await clearJob(proposal), order = { ...proposal, worktree };
  const parent = requireSender(call), { id, client } = order;
  const broker = ended ? brokerById(store, peerById(store, ended.peerId).brokerId) : call.broker;
  const lacking = uncommitted.length > 0 ? `uncommitted edits to ${firstOf(uncommitted)}` : undefined;

  prepareToRegister(call);
  const { job, folder, offset } = store.write(() => {
    const depth = requireRoom(call, parent), deadline = now() + order.timeoutSeconds;
    if (ended) requireEnded(jobOfPeer(store, ended.peerId) ?? ended);
    const peer = register(call, broker, { sessionId: id, client, skipsRememberedAlias: true });
    const common = { peerId: peer.id, parentId: parent.id, depth, deadline };
    if (ended) reopenJob(store, common);
    else insertJob(store, { ...common, id, client, summary: prompt.slice(0, SUMMARY_CHARACTERS).toWellFormed() });
    // The files are written before the commit, so that a failure leaves no job that seems to be running.
    if (!saveOrder(store, order) && ended) {
      throw new UserError(`Cannot write the files of the job ${id}: continue it from outside the sandbox`);
    }
    const briefing = briefingFor(peer, { parent, order, lacking });
    return { job: jobOfPeer(store, peer.id)!, ...prepareFolder(jobFolder(store, order), { briefing, prompt }) };
  });
  const { peerId, startedAt } = job, mark = newMark(Deno.env.toObject());
  await startRunner(call, { ...order, peerId, startedAt, program, folder, offset, mark });
  const warning = lacking && `The job starts from your last commit, and does not see your ${lacking}`;
  return { ...rowOf(call, job), ...present({ worktree: worktree?.path, warning }) };
}

function programOf(call: Call, name: string): string {
  if (!call.client(name)?.headless) {
    const able = call.clients.filter(({ headless }) => headless).map(({ name }) => name);
    throw new UserError(`Cannot run ${quoted(name)} as a job: choose ${able.join(", ")}`);
  }
  const path = outputOf("/bin/sh", { args: ["-c", 'command -v "$0"', name] });
  if (path?.startsWith("/")) return path;
  throw new UserError(`Cannot find "${name}" on the PATH: install it, or choose another client`);
}

/** Refuses a parent that may start no more jobs. Gives the depth of its next one. */
function requireRoom({ store }: Call, parent: Peer): number {
  const depth = (jobOfPeer(store, parent.id)?.depth ?? 0) + 1;
  if (depth > MAX_DEPTH) {
    throw new UserError(`Jobs may be nested ${MAX_DEPTH} deep, which is the limit: do this one yourself`);
  }
  if (runningJobs(store, parent.id).length >= MAX_RUNNING) {
    throw new UserError(`You have ${MAX_RUNNING} running jobs, which is the limit: wait for one, or cancel one`);
  }
  return depth;
}

function briefingFor(
  job: Peer,
  { parent, order, lacking }: { parent: Peer; order: JobOrder; lacking?: string },
): string {
  const isFirst = order.conversationId === undefined;
  return [
    `You are ${job.alias}, running a job for the agent ${parent.alias} with nobody watching.`,
    "Your last answer is sent to it as the result, so make that complete.",
    isFirst && order.worktree &&
    `Work in your own git worktree, ${order.worktree.path}. What you leave there is committed for you.`,
    lacking && `It lacks ${parent.alias}'s ${lacking}.`,
    isFirst ? "The task:" : "The next task:",
  ].filter(Boolean).join(" ");
}

function prepareFolder(
  folder: string,
  { briefing, prompt }: { briefing: string; prompt: string },
): { folder: string; offset: number } {
  makePrivateFolder(folder);
  for (const name of ["status", "result", "log", "ending.json"]) removeFile(`${folder}/${name}`);
  writeDurably(`${folder}/prompt`, new TextEncoder().encode(`${briefing}\n\n${prompt}`));
  appendEntries(folder, [{ type: "prompt", text: prompt }]);
  return { folder, offset: statOf(`${folder}/output`)!.size };
}
