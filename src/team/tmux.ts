// The tmux session of a team, on the user's own server: one window for each program.
import type { Context } from "../identity/context.ts";
import { makePrivateFolder, namesIn, removeFile, writeDurably } from "../platform/files.ts";
import { programsOnPath } from "../platform/programs.ts";
import { runProgram } from "../platform/run_program.ts";
import { type ScrubbedClient, withoutIdentity } from "../supervisor/environment.ts";
import { UserError } from "../util/errors.ts";
import { basename } from "../util/paths.ts";
import { shellCommand } from "../util/shell.ts";
import { teamFolder } from "./record.ts";

/** A pane that c2c has opened. */
interface Pane {
  id: string;
  name: string;
  isDead: boolean;
}

/** The window of the team's keeper. No alias can be this. */
export const KEEPER_WINDOW = "(merges)";

// These describe a terminal, so a program gets its pane's, and not those of whoever ran `team up`.
const PANE_VARIABLES = ["TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION"];
const SHELL_VARIABLES = [
  "PWD",
  "OLDPWD",
  "SHLVL",
  "_",
  "COLUMNS",
  "LINES",
  "SHELLOPTS",
  "BASHOPTS",
  "UID",
  "EUID",
  "PPID",
];
const WITH_ONLY_THOSE = `exec /usr/bin/env -i ${
  PANE_VARIABLES.map((name) => `\${${name}+"${name}=$${name}"}`).join(" ")
} /bin/sh "$0"`;
const NAME_OPTION = "@c2c_window";
const LAST_LINES = 15;

/** The session of one clone's team. */
export class TeamSession {
  readonly name: string;
  readonly #folder: string;
  readonly #program: string | undefined;
  readonly #env: Record<string, string>;

  constructor(context: Context<ScrubbedClient>) {
    this.#folder = teamFolder(context);
    const title = basename(context.repository.path!).replace(/[^\w-]+/g, "-").slice(0, 30);
    this.name = `c2c-${title}-${basename(this.#folder).slice(0, 4)}`;
    [this.#program] = programsOnPath("tmux", context.env);
    this.#env = withoutIdentity(Deno.env.toObject(), context.clients);
  }

  /** Refuses a machine that has no tmux, or one that is too old. */
  requireTmux(): void {
    const version = this.#program && this.#run(["-V"]);
    if (version && !/^tmux [12]\./.test(version)) return;
    throw new UserError(
      `A team runs in tmux 3.0 or later, and ${
        version ? `this is ${version}` : "there is none on the PATH"
      }: install it (on a Mac, \`brew install tmux\`)`,
    );
  }

  /** Runs a command in the window of this name, with the caller's environment. The window outlasts it, to show why it ended. */
  open(name: string, { command, cwd }: { command: readonly string[]; cwd: string }): void {
    const panes = this.#panes();
    const id = panes?.find((pane) => pane.name === name && pane.isDead)?.id ?? this.#newPane(name, { isFirst: !panes });
    // A server that is running already has an environment of its own, and on a command line `ps` would show the keys.
    const script = `${this.#folder}/${crypto.randomUUID()}.launch`;
    const exports = Object.entries(this.#env)
      .filter(([key]) => /^[A-Za-z_]\w*$/.test(key) && ![...PANE_VARIABLES, ...SHELL_VARIABLES].includes(key))
      .map(([key, value]) => `export ${key}=${shellCommand([value])}\n`);
    const text = `${exports.join("")}rm -f "$0"\ncd ${shellCommand([cwd])} && exec ${shellCommand(command)}\n`;
    makePrivateFolder(this.#folder);
    writeDurably(script, new TextEncoder().encode(text));
    try {
      this.#run(["respawn-pane", "-k", "-t", id, "/bin/sh", "-c", WITH_ONLY_THOSE, script]);
    } catch (error) {
      removeFile(script);
      throw error;
    }
  }

  /** Whether the program in a window has ended, or the window is gone. */
  hasEnded(name: string): boolean {
    return !this.#panes()?.some((pane) => pane.name === name && !pane.isDead);
  }

  /** The last lines that a window shows. */
  lastLines(name: string): string {
    const pane = this.#panes()?.findLast((each) => each.name === name);
    const screen = pane ? this.#try(["capture-pane", "-p", "-J", "-S", "-50", "-t", pane.id]) : undefined;
    return (screen ?? "").split("\n").map((line) => line.trim()).filter(Boolean).slice(-LAST_LINES).join("\n");
  }

  /** Closes the panes that c2c opened, and so the session, unless the person has added others to it. */
  close(): void {
    for (const { id } of this.#panes()?.filter(({ name }) => name) ?? []) this.#try(["kill-pane", "-t", id]);
    for (const file of namesIn(this.#folder).filter((each) => each.endsWith(".launch"))) {
      removeFile(`${this.#folder}/${file}`);
    }
  }

  #newPane(name: string, { isFirst }: { isFirst: boolean }): string {
    const where = isFirst
      ? ["new-session", "-s", this.name, "-x", "160", "-y", "50"]
      : ["new-window", "-t", `=${this.name}:`];
    // A shell holds the pane until its options are set. A user's config may end a session that nobody is attached to.
    const keep = [";", "set-option", "-t", `=${this.name}:`, "destroy-unattached", "off"];
    const id = this.#run([...where, "-d", "-n", name, "-P", "-F", "#{pane_id}", "/bin/sh", "-c", "read _", ...keep]);
    this.#run([
      "set-option",
      "-p",
      "-t",
      id,
      NAME_OPTION,
      name,
      ";",
      "set-option",
      "-p",
      "-t",
      id,
      "remain-on-exit",
      "on",
    ]);
    return id;
  }

  /** There are none if there is no session. */
  #panes(): Pane[] | undefined {
    const listing = this.#try([
      "list-panes",
      "-s",
      "-t",
      `=${this.name}:`,
      "-F",
      `#{pane_id} #{pane_dead} #{${NAME_OPTION}}`,
    ]);
    return listing?.split("\n").map((row) => {
      const [id, isDead, ...name] = row.split(" ");
      return { id: id!, name: name.join(" "), isDead: isDead === "1" };
    });
  }

  #try(args: string[]): string | undefined {
    try {
      return this.#program && this.#run(args);
    } catch (error) {
      if (error instanceof UserError) return undefined;
      throw error;
    }
  }

  #run(args: string[]): string {
    const { success, stdout, stderr } = runProgram(this.#program!, { args, env: this.#env, clearEnv: true });
    if (success) return stdout.trim();
    throw new UserError(`tmux ${args[0]} failed: ${stderr.trim()}. Run this at a terminal, outside any sandbox`);
  }
}
