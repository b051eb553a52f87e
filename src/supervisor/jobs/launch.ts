// Starts the processes of a job. Its caller may have given up the right to read the job's folder, and they have not.
import type { Context } from "../../identity/context.ts";
import { detachedCommand, ensureSigchldHandler } from "../../platform/children.ts";
import { selfCommand } from "../../platform/self.ts";
import { UserError } from "../../util/errors.ts";
import type { JobRun } from "./order.ts";
import type { Clearance, Proposal } from "./preflight.ts";

// The runner is put in the background of a shell that exits, so it is below no process that its parent's client would
// end with itself. That shell keeps the order, for a second c2c to finish the job if the runner is killed.
const KEEPER = 'order=$(cat); step() { printf %s "$order" | "$@"; }; (step "$@" work || step "$@" recover) &';

/** Has another c2c look whether a job can run, and throws its reason if not. */
export async function clearJob(proposal: Proposal): Promise<Clearance> {
  ensureSigchldHandler();
  const [program, ...args] = [...selfCommand(), "jobs", "run", "check", "--json"];
  const child = new Deno.Command(program!, { args, stdin: "piped", stdout: "piped", stderr: "piped", cwd: "/" })
    .spawn();
  const [{ success, stdout, stderr }] = await Promise.all([child.output(), sendJson(child, proposal)]);
  if (success) return JSON.parse(new TextDecoder().decode(stdout));
  throw new UserError(new TextDecoder().decode(stderr).trim().split("\n").at(-1)!.replace(/^error: /, ""));
}

/** Starts a job's runner, which outlives this process. */
export async function startRunner({ cwd, roots }: Context, run: JobRun): Promise<void> {
  const runner = [...selfCommand(), "jobs", "run", ...roots.named ? ["--broker-root", roots.named] : []];
  const keeper = detachedCommand(["/bin/sh", "-c", KEEPER, "c2c-job", ...runner], { cwd, stdin: "piped" }).spawn();
  await Promise.all([keeper.status, sendJson(keeper, run)]);
}

function sendJson(child: Deno.ChildProcess, value: object): Promise<void> {
  return ReadableStream.from([new TextEncoder().encode(JSON.stringify(value))]).pipeTo(child.stdin);
}
