import { join } from "node:path";
import { numbered } from "../../src/repository/conflicts/_testing.ts";
import type { Json } from "../support/peer.ts";
import type { World } from "../support/world.ts";

export { numbered };

const IDENTITY = "[user]\nname=test\nemail=test@example.com\n[init]\ndefaultBranch=main\n[maintenance]\nauto=false\n";

// `put FILE N TEXT` replaces one line, and `save` commits everything.
const HELPERS = `put() { awk -v n="$2" -v t="$3" 'NR == n { $0 = t } 1' <"$1" >"$HOME/put"; cat "$HOME/put" >"$1"; }
save() { git add -A; git commit -qm work; }\n`;

/** A repository in `app` with some files, and worktrees beside it. */
export class Project {
  readonly dir: string;

  private constructor(readonly world: World) {
    this.dir = Deno.realPathSync(world.dir);
  }

  /** Each of `files` gets twenty numbered lines. `before` runs in `app` ahead of the first commit. */
  static async start(world: World, { files = ["f"], worktrees = ["one", "two"], before = ":" } = {}) {
    const project = new Project(world);
    Deno.writeTextFileSync(join(world.home, ".gitconfig"), IDENTITY);
    for (const file of files) {
      Deno.mkdirSync(join(project.at("app"), file, ".."), { recursive: true });
      Deno.writeTextFileSync(join(project.at("app"), file), numbered(file.replace("\n", " ")));
    }
    const additions = worktrees.map((name) => `git worktree add -q ../${name}`).join("\n");
    await project.sh(`cd app; git init -q; ${before}\nsave\n${additions}`);
    return project;
  }

  at(path: string) {
    return join(this.dir, path);
  }

  /** Runs a script, which must succeed, in the folder that holds the worktrees. */
  async sh(script: string) {
    const { code, stdout, stderr } = await this.world.run(["sh", "-ec", HELPERS + script], { cwd: this.dir });
    if (code !== 0) throw new Error(`${script}: ${stdout}${stderr}`);
    return stdout;
  }

  /** What `c2c conflicts --all` finds from a worktree: its rows, those in short, and its notes. */
  async conflicts(from = "one", ...args: string[]) {
    const { code, stdout, stderr } = await this.world.c2c(["conflicts", "--all", "--json", ...args], {
      cwd: this.at(from),
    });
    if (code !== 0) throw new Error(`c2c conflicts exited ${code}: ${stderr}`);
    const rows: Json[] = JSON.parse(stdout);
    const found = Object.fromEntries(rows.map(({ worktrees, base, files }) => [
      [...worktrees.map((path: string) => path.slice(this.dir.length + 1)), ...base ? [`base ${base}`] : []].join(
        " | ",
      ),
      files.map(({ path, their_path, kind, lines }: Json) =>
        [path, their_path ?? [], kind, lines.map((range: number[]) => range.join("-"))].flat().join(" ")
      ),
    ]));
    return { rows, found, notes: stderr };
  }
}
