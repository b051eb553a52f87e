import type { Context } from "../identity/context.ts";
import { isThisProgram, programsOnPath } from "../platform/programs.ts";
import { now } from "../store/store.ts";
import { unlessMissing } from "../util/errors.ts";
import { ageOf } from "./age.ts";
import type { Finding } from "./check.ts";

const UPSTREAMS_VERSIONS = /^(c2c )?0\.(\d|1[0-5])\./;
const VERSION_TIMEOUT_MS = 5000;
const SECONDS_THAT_COUNT_AS_AT_WORK = 24 * 3600;

/** Whether the `c2c` that agents' shells find is this one. */
export async function judgePath({ env }: Context): Promise<Finding> {
  const [first] = programsOnPath("c2c", env);
  if (isThisProgram(first)) return { status: "ok", message: `${first} is this c2c` };
  if (!first) {
    const remedy = "Run `c2c install self`, and put its folder on your PATH";
    return { status: "warning", message: "There is no c2c on the PATH, so agents may not find it", remedy };
  }
  const version = await versionOf(first);
  const remedy = "Remove it, or replace it with `c2c install self --dest` and its folder";
  return UPSTREAMS_VERSIONS.test(version)
    ? {
      status: "failure",
      code: "UPSTREAM",
      message: `${first}, which agents call, is upstream's c2c ${version}`,
      remedy,
    }
    : { status: "warning", code: "OTHER", message: `${first}, which agents call, is not this c2c`, remedy };
}

/** Warns of roots where an upstream c2c has recently registered sessions. Only upstream writes `registry.json`. */
export function judgeRoots({ roots }: Context): Finding[] {
  return roots.all().flatMap(({ root }): Finding[] => {
    const changedAt = (unlessMissing(() => Deno.statSync(`${root}/registry.json`))?.mtime?.getTime() ?? 0) / 1000;
    if (changedAt < now() - SECONDS_THAT_COUNT_AS_AT_WORK) return [];
    return [{
      status: "warning",
      code: "UPSTREAM",
      message: `A second c2c was at work in ${root} ${
        ageOf(changedAt)
      } ago. Its mail is imported, but it sees none of ours`,
      remedy: "Run `c2c install`, then restart the agents that were started with the other c2c",
    }];
  });
}

async function versionOf(program: string): Promise<string> {
  const signal = AbortSignal.timeout(VERSION_TIMEOUT_MS);
  try {
    const { stdout } = await new Deno.Command(program, { args: ["--version"], stdin: "null", signal }).output();
    return new TextDecoder().decode(stdout).trim().slice(0, 60);
  } catch {
    return ""; // A program that fails to start is reported as another c2c, with no version.
  }
}
