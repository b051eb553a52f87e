import { ensureSigchldHandler } from "./children.ts";
import { type ProgramOutcome, runProgram } from "./run_program.ts";

/**
 * The variables that git sets for its hooks and aliases, to point them at one repository, index or commit. If
 * inherited, they would make any other git command act on the user's own branch. `GIT_CONFIG_*` are kept, as they are
 * when git itself enters another repository.
 */
const REPOSITORY_VARIABLES = [
  ...["DIR", "COMMON_DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "INDEX_FILE", "PREFIX", "INTERNAL_SUPER_PREFIX"],
  ...["OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "GRAFT_FILE", "SHALLOW_FILE"],
  ...["NO_REPLACE_OBJECTS", "REPLACE_REF_BASE", "NAMESPACE", "CONFIG", "AUTHOR_DATE", "REFLOG_ACTION"],
].map((name) => `GIT_${name}`);

// An agent may have written the repository's hooks, and one that fails would make a command that worked look failed.
const NO_HOOKS = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];

/**
 * Lets git answer in a checkout that belongs to another user, as in a container. It is only for commands that read, and
 * run no program which the repository's config names. Git heeds it from 2.38 on.
 */
export const ANY_OWNER: readonly string[] = ["-c", "safe.directory=*"];

/** Whether git refused a checkout for its owner. The setting's name is the one part that is never translated. */
export function distrustsOwner({ stderr }: ProgramOutcome): boolean {
  return stderr.includes("safe.directory");
}

/** Removes the variables that point git at a repository, so that only its working directory selects one. */
export function withoutRepository(variables: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !REPOSITORY_VARIABLES.includes(name)));
}

/** What git prints in `folder`, or `undefined` if it fails or cannot be run. It runs no hook. */
export function git(folder: string, args: readonly string[]): string | undefined {
  const { success, stdout } = runGit(folder, args);
  return success ? stdout.trim() : undefined;
}

/** Runs git in `folder`, with no hooks. */
export function runGit(folder: string, args: readonly string[]): ProgramOutcome {
  const env = withoutRepository(Deno.env.toObject());
  return runProgram("git", { args: ["-C", folder, ...NO_HOOKS, ...args], env, clearEnv: true });
}

/** How to run git in the background. */
export interface GitOptions {
  args: readonly string[];
  /** Its whole environment. */
  env: Record<string, string>;
  input?: Uint8Array;
  signal?: AbortSignal;
  /** It runs in a session of its own, where neither Ctrl-C nor a closed terminal ends it halfway. */
  detached?: boolean;
}

/** What came of running git in the background. Its output is bytes, since a file's name need not be UTF-8. */
export interface GitOutcome {
  code: number;
  stdout: Uint8Array;
  stderr: string;
}

/** Runs git in `folder`, with no hooks and without blocking. The signal ends git, and then this rejects. */
export async function spawnGit(
  folder: string,
  { args, env, input, signal, detached }: GitOptions,
): Promise<GitOutcome> {
  signal?.throwIfAborted();
  ensureSigchldHandler();
  const child = new Deno.Command("git", {
    args: ["-C", folder, ...NO_HOOKS, ...args],
    cwd: "/",
    env,
    clearEnv: true,
    stdin: input ? "piped" : "null",
    stdout: "piped",
    stderr: "piped",
    signal,
    detached,
  }).spawn();
  // A git that stops reading has failed, and says why itself.
  const written = input && ReadableStream.from([input]).pipeTo(child.stdin).catch(() => {});
  const [{ code, stdout, stderr }] = await Promise.all([child.output(), written]);
  signal?.throwIfAborted();
  return { code, stdout, stderr: new TextDecoder().decode(stderr) };
}
