// Runs the `setup` and `check` of an approved `c2c.toml`.
import type { Context } from "../identity/context.ts";
import { makePrivateFolder, readText, removeFile } from "../platform/files.ts";
import { tailOf } from "../platform/log_tail.ts";
import type { MergeCheck } from "../repository/work/merge.ts";
import { type ScrubbedClient, withoutIdentity } from "../supervisor/environment.ts";
import { startHelper } from "../supervisor/helper.ts";
import { AwakeClock } from "../util/awake_clock.ts";
import { sleep } from "../util/wait.ts";
import type { Commands } from "./config.ts";
import { teamFolder } from "./record.ts";

/** One run of a command. */
export interface CommandRun {
  command: string;
  cwd: string;
  /** Names its log, which the next run of that name replaces. */
  name: string;
}

const TIMEOUT_MINUTES = 30;
const OUTPUT_BYTES = 2000;
// deno-lint-ignore no-control-regex
const COLOURS = /\x1b\[[\d;]*[A-Za-z]/g;

/** Runs a command with no terminal, and ends what it leaves running. If it fails, this gives the end of its output. */
export async function runCommand(
  context: Context<ScrubbedClient>,
  { command, cwd, name }: CommandRun,
): Promise<string | undefined> {
  const folder = teamFolder(context), log = `${folder}/${name}.log`, statusFile = `${folder}/${name}.status`;
  makePrivateFolder(folder);
  removeFile(statusFile);
  const env = {
    ...withoutIdentity(Deno.env.toObject(), context.clients),
    PWD: cwd,
    C2C_MAIN_WORKTREE: context.repository.path!,
  };
  const helper = startHelper(["/bin/sh", "-c", '/bin/sh -c "$1"; echo $? >"$0"', statusFile, command], {
    cwd,
    env,
    log,
  });
  const ended = new AbortController();
  helper.ended.then(() => ended.abort());
  const clock = new AwakeClock(), isOverdue = (): boolean => clock.seconds() > TIMEOUT_MINUTES * 60;
  while (!ended.signal.aborted && !context.signal?.aborted && !isOverdue()) await sleep(1000, ended.signal);
  await helper.stop();
  context.signal?.throwIfAborted();
  const status = readText(statusFile)?.trim();
  if (status === "0") return undefined;
  const ending = isOverdue()
    ? `was stopped after ${TIMEOUT_MINUTES} minutes`
    : status
    ? `exited ${status}`
    : "was killed";
  return `${tailOf(log, OUTPUT_BYTES).replace(COLOURS, "").trim()}\n(\`${command}\` ${ending}. Its log is ${log})`
    .trim();
}

/** The check of a merge, which runs `setup` first, since it gets a new worktree. */
export function mergeCheck(context: Context<ScrubbedClient>, { setup, check }: Commands): MergeCheck | undefined {
  if (!check) return undefined;
  return async (cwd) =>
    (setup && await runCommand(context, { command: setup, cwd, name: "check" })) ??
      await runCommand(context, { command: check, cwd, name: "check" });
}
