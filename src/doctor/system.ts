import type { Context } from "../identity/context.ts";
import { ANY_OWNER, distrustsOwner, runGit } from "../platform/git.ts";
import type { Finding } from "./check.ts";

/** What c2c cannot find out here, because a program is missing or is refused. */
export function judgeSystem(context: Context): Finding[] {
  return [...judgePs(context), ...judgeGit(context)];
}

function judgePs({ processes: { problem } }: Context): Finding[] {
  if (!problem) return [];
  return [{
    status: "warning",
    code: "NO_PS",
    message: `Cannot list processes with ps (${problem}), so agents may show as unknown`,
    remedy: "In a sandbox that is harmless. Elsewhere install ps (procps), which some clients need in order to wake",
  }];
}

function judgeGit({ cwd, repository }: Context): Finding[] {
  if (repository.path !== undefined) return [];
  const warn = (cause: string, remedy: string): Finding[] => [{
    status: "warning",
    code: "NO_GIT",
    message: `${cause}, so agents here count as outside any repository`,
    remedy,
  }];
  const version = runGit("/", ["--version"]);
  if (!version.success) return warn(`Cannot run git (${version.stderr.trim().split("\n")[0]})`, "Install git");
  return distrustsOwner(runGit(cwd, [...ANY_OWNER, "rev-parse"]))
    ? warn("Git distrusts this checkout's owner", "Run `git status`, and follow its advice on safe.directory")
    : [];
}
