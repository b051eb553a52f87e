import { runGit } from "../../platform/git.ts";

// The first with `merge-tree --write-tree`.
const NEEDED = { major: 2, minor: 38 };

/** Why this machine's git cannot merge in memory, which `task` needs, with what to do about that; `undefined` if it can. */
export function gitProblem(task: string = "Finding conflicts"): string | undefined {
  const { stdout, stderr } = runGit("/", ["--version"]);
  const [version, major, minor] = /(\d+)\.(\d+)[.\d]*/.exec(stdout) ?? [];
  if ((Number(major) - NEEDED.major || Number(minor) - NEEDED.minor) >= 0) return undefined;
  const found = version ? `this is ${version}` : stderr.trim().split("\n")[0] || "it does not say its version";
  return `${task} needs git ${NEEDED.major}.${NEEDED.minor} or later, and ${found}: install a newer git ` +
    "(on a Mac, `brew install git`)";
}
