import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { Harness } from "../attach/harness.ts";
import { until, type World } from "../support/world.ts";

/** Writes files into a worktree, and removes those that are null. */
export function write(worktree: string, files: Record<string, string | null>) {
  for (const [name, text] of Object.entries(files)) {
    const path = join(worktree, name);
    mkdirSync(dirname(path), { recursive: true });
    if (text === null) Deno.removeSync(path);
    else {
      // The watcher also looks unasked, and must not see a file that is half written.
      Deno.writeTextFileSync(`${worktree}.draft`, text);
      Deno.renameSync(`${worktree}.draft`, path);
    }
  }
}

/** Commits files to a repository's branch `main`. */
export async function commitToMain(world: World, repo: string, files: Record<string, string | null>) {
  write(repo, files);
  await world.git(repo, "add", "-A");
  await world.git(repo, "commit", "-qm", "Change");
}

/** A repository whose branch `main` has these files. */
export async function repoWith(world: World, files: Record<string, string>) {
  const repo = await world.repo();
  await world.git(repo, "branch", "-M", "main");
  await commitToMain(world, repo, files);
  return repo;
}

/** An agent in mid-turn in a worktree of its own, on the branch `<alias>-work`. Its edits ring the real watcher. */
export async function workerIn(world: World, repo: string, alias: string) {
  const cwd = await world.worktree(repo, `${alias}-work`), harness = new Harness(world, { cwd });
  await harness.ask("start", { session_id: `${alias}-session`, alias });
  await harness.ask("turn", { origin: "person" });
  return {
    cwd,
    harness,
    /** How to run a command as this agent. */
    shell: { cwd, env: { C2C_MCP_SESSION_ID: `${alias}-session`, C2C_MCP_CLIENT_PID: `${harness.parent.pid}` } },
    async edit(files: Record<string, string | null>) {
      write(cwd, files);
      await harness.ask("take");
    },
    /** Waits until it has been told of a conflict, by when the watcher has written its report. */
    told: (words: string) =>
      until(`a notice with "${words}"`, async () => {
        const { stdout } = await world.c2c(["log", "--with", alias]);
        return stdout.includes(words) && stdout;
      }),
  };
}
