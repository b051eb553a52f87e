import { outputOf } from "./run_program.ts";

/**
 * What git sets for its hooks and aliases, to tie them to one repository, index or commit. Passed on, these would turn
 * any other git on the user's own branch. `GIT_CONFIG_*` stay, as they do when git itself enters another repository.
 */
const REPOSITORY_VARIABLES = [
  ...["DIR", "COMMON_DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "INDEX_FILE", "PREFIX", "INTERNAL_SUPER_PREFIX"],
  ...["OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "GRAFT_FILE", "SHALLOW_FILE"],
  ...["NO_REPLACE_OBJECTS", "REPLACE_REF_BASE", "NAMESPACE", "CONFIG", "AUTHOR_DATE", "REFLOG_ACTION"],
].map((name) => `GIT_${name}`);

// An agent may have written the repository's hooks, and one that fails would make a command that worked look failed.
const NO_HOOKS = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];

/** `variables` without those that tie git to a repository, so that its folder alone decides. */
export function withoutRepository(variables: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !REPOSITORY_VARIABLES.includes(name)));
}

/** What git prints in `folder`, or `undefined` if it fails or is not installed. It runs no hook. */
export function git(folder: string, args: readonly string[]): string | undefined {
  const env = withoutRepository(Deno.env.toObject());
  return outputOf("git", { args: ["-C", folder, ...NO_HOOKS, ...args], env, clearEnv: true });
}
