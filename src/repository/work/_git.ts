import { spawnGit, withoutRepository } from "../../platform/git.ts";
import { UserError } from "../../util/errors.ts";

/** How to run one command. */
export interface RunOptions {
  /** Text, or the bytes that another command printed, since a file's name need not be UTF-8. */
  input?: string | Uint8Array;
  env?: Record<string, string>;
  detached?: boolean;
}

/** A run of git that failed. `reason` is git's own words. */
export class GitError extends UserError {
  constructor(command: string, readonly reason: string) {
    super(`git ${command} failed: ${reason}`);
  }
}

const SETTINGS = ["gc.auto=0", "maintenance.auto=false", "submodule.recurse=false", "core.ignoreStat=false"]
  // Git goes on writing a reflog that exists, so every commit in a new worktree leaves a trace, whatever the settings.
  .concat("core.logAllRefUpdates=true")
  .flatMap((setting) => ["-c", setting]);
const MAX_REASON_CHARACTERS = 1000;

/** Git in one place, with the user's settings and without any hook. */
export class Git {
  constructor(readonly folder: string, readonly env: Record<string, string> = {}) {}

  /** Git in the folder that all worktrees of a clone share. */
  static ofClone(commonFolder: string): Git {
    return new Git(commonFolder, { GIT_DIR: commonFolder });
  }

  /** Git in a worktree by way of its recorded folders, since an agent may have replaced the `.git` file. */
  static ofWorktree({ path, gitFolder, commonFolder }: { path: string; gitFolder: string; commonFolder: string }): Git {
    return new Git(path, { GIT_DIR: gitFolder, GIT_COMMON_DIR: commonFolder, GIT_WORK_TREE: path });
  }

  with(env: Record<string, string>): Git {
    return new Git(this.folder, { ...this.env, ...env });
  }

  /** Runs a command for which exit code 1 is an answer, and no failure. */
  async ask(args: readonly string[], options?: RunOptions): Promise<{ isYes: boolean; output: Uint8Array }> {
    const { code, stdout } = await this.#run(args, { ...options, maxCode: 1 });
    return { isYes: code === 0, output: stdout };
  }

  async bytes(args: readonly string[], options?: RunOptions): Promise<Uint8Array> {
    return (await this.#run(args, { ...options, maxCode: 0 })).stdout;
  }

  /** What a command prints, without its last line's end. */
  async text(args: readonly string[], options?: RunOptions): Promise<string> {
    return new TextDecoder().decode(await this.bytes(args, options)).replace(/\n$/, "");
  }

  /** The commit that a name stands for, if there is one. */
  async commitAt(name: string): Promise<string | undefined> {
    const { isYes, output } = await this.ask([
      "rev-parse",
      "--quiet",
      "--verify",
      "--end-of-options",
      `${name}^{commit}`,
    ]);
    return isYes ? new TextDecoder().decode(output).trim() : undefined;
  }

  treeOf(commit: string): Promise<string> {
    return this.text(["rev-parse", `${commit}^{tree}`]);
  }

  async isAncestor(commit: string, descendant: string): Promise<boolean> {
    return (await this.ask(["merge-base", "--is-ancestor", commit, descendant])).isYes;
  }

  /** Makes a commit that no branch has yet. It is the user's or, where git knows no name for them, c2c's. */
  async commit(tree: string, { parents, message }: { parents: readonly string[]; message: string }): Promise<string> {
    const args = ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])];
    const input = `${message.replaceAll("\0", "")}\n`;
    const identity = ["AUTHOR", "COMMITTER"]
      .flatMap((role) => [[`GIT_${role}_NAME`, "c2c"], [`GIT_${role}_EMAIL`, "c2c@localhost"]]);
    return await this.text(args, { input }).catch(() => this.text(args, { input, env: Object.fromEntries(identity) }));
  }

  async #run(
    args: readonly string[],
    { input, env, detached, maxCode }: RunOptions & { maxCode: number },
  ): Promise<{ code: number; stdout: Uint8Array }> {
    const { code, stdout, stderr } = await spawnGit(this.folder, {
      args: [...SETTINGS, ...args],
      detached,
      env: { ...withoutRepository(Deno.env.toObject()), GIT_TERMINAL_PROMPT: "0", ...this.env, ...env },
      input: typeof input === "string" ? new TextEncoder().encode(input) : input,
    });
    if (code <= maxCode) return { code, stdout };
    const reason = stderr.replace(/^(fatal|error): |^hint:.*$/gm, "").replace(/\s+/g, " ").trim();
    throw new GitError(args[0]!, reason.slice(0, MAX_REASON_CHARACTERS) || `exit code ${code}`);
  }
}

/** The names in the output of a command that was given `-z`, as bytes. */
export function rawFields(output: Uint8Array): Uint8Array[] {
  const found: Uint8Array[] = [];
  for (let start = 0, end; (end = output.indexOf(0, start)) >= 0; start = end + 1) {
    found.push(output.subarray(start, end));
  }
  return found;
}

/** The names in the output of a command that was given `-z`. */
export function fields(output: Uint8Array): string[] {
  return new TextDecoder().decode(output).split("\0").slice(0, -1);
}

/** Names as the input of a command that is given `-z`. */
export function joinFields(names: readonly Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(names.reduce((size, name) => size + name.length + 1, 0));
  names.reduce((at, name) => (joined.set(name, at), at + name.length + 1), 0);
  return joined;
}
