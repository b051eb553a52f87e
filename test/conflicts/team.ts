import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { namesIn } from "../../src/platform/files.ts";
import { Hooked } from "../claude/hooked.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";

export const FILE = "src/greeting.ts";

/** A repository on `main` whose files have forty numbered lines each. */
export async function project(world: World): Promise<string> {
  const repo = await world.repo();
  for (const path of [FILE, "src/other.ts"]) {
    Deno.mkdirSync(dirname(join(repo, path)), { recursive: true });
    Deno.writeTextFileSync(join(repo, path), Array.from({ length: 40 }, (_, at) => `line ${at + 1}\n`).join(""));
  }
  await world.git(repo, "branch", "-M", "main");
  await world.git(repo, "add", "-A");
  await world.git(repo, "commit", "-qm", "Add the files");
  return repo;
}

/** Replaces one line of a file. */
export function setLine(folder: string, line: number, text: string, path = FILE) {
  const lines = Deno.readTextFileSync(join(folder, path)).split("\n");
  // The watcher may look at any moment, and would take a file that is half written for the edit.
  Deno.writeTextFileSync(`${folder}.draft`, lines.with(line - 1, text).join("\n"));
  Deno.renameSync(`${folder}.draft`, join(folder, path));
}

/** The conflict watchers of a world. */
export function watchersOf(world: World) {
  return processesOf(world).filter(({ command }) => /main\.js watch-conflicts/.test(command));
}

/** Waits until the watcher has read these sessions' worktrees, and has answered every ring. */
export async function caughtUp(world: World, ...sessionIds: string[]) {
  const flags = join(world.home, ".c2c/flags");
  await until("the sessions to be watched", () => sessionIds.every((id) => existsSync(`${flags}/${id}.watched`)));
  for (const id of sessionIds) Deno.writeTextFileSync(`${flags}/${id}.look`, "");
  // A rename may hide a ring from one listing.
  const isQuiet = () => !namesIn(flags).some((name) => /\.(edited|stopped|look|taken)$/.test(name));
  await until("the watcher to catch up", () => isQuiet() && isQuiet());
}

/** The bodies of the conflict notices in some text for a model. */
export function noticesIn(text: string): string[] {
  return envelopesIn(text).filter(({ attributes }) => attributes.kind === "conflict").map(({ body }) => body);
}

/** A stand-in for Claude Code that edits files, with the tool hook that `c2c install claude` wrote. */
export class Coder extends Hooked {
  /** Starts one in each folder, each in a turn, and waits until all are watched. */
  static async team(world: World, folders: Record<string, string>): Promise<Coder[]> {
    const coders = Object.entries(folders).map(([alias, cwd]) =>
      Object.assign(new Coder(world, { cwd, env: { C2C_MCP_AUTO_REGISTER_ALIAS: alias } }), { alias })
    );
    await coders[0].ok(["install", "claude"]);
    for (const coder of coders) await coder.prompt();
    await caughtUp(world, ...coders.map(({ sessionId }) => sessionId));
    return coders;
  }

  /** Runs the hook after a tool call, and gives the text that the model's next request would hold. */
  async afterTool(tool_input: object = { command: "true" }): Promise<string> {
    const { hooks } = JSON.parse(Deno.readTextFileSync(join(this.world.home, ".claude/settings.json")));
    const payload = this.payload("PostToolBatch", { tool_calls: [{ tool_input }] });
    const { stdout } = await this.run(["sh", "-c", hooks.PostToolBatch[0].hooks[0].command], payload);
    return stdout && JSON.parse(stdout).hookSpecificOutput.additionalContext;
  }

  /** Edits a line as a tool would, and gives the notices in the next request, once the watcher has caught up. */
  async edit(line: number, text: string, path = FILE): Promise<string[]> {
    setLine(this.cwd, line, text, path);
    const output = await this.afterTool({ file_path: join(this.cwd, path) });
    await caughtUp(this.world);
    return noticesIn(output);
  }

  /** The notices that the next tool call brings. */
  async hears(): Promise<string[]> {
    return noticesIn(await this.afterTool());
  }
}
