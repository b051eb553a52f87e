// Real repositories for the engine's tests.
import { dirname } from "../../util/paths.ts";
import { ConflictFinder, type FinderOptions } from "./finder.ts";

/** A throwaway folder with a repository in `main`, and a finder that sees none of this machine's git settings. */
export class Playground implements Disposable {
  readonly dir: string = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "c2c-" }));
  readonly main: string = `${this.dir}/main`;
  readonly scratch: string = `${this.dir}/scratch`;
  readonly finder: ConflictFinder;
  readonly #env: Record<string, string> = {
    HOME: this.dir,
    XDG_CONFIG_HOME: this.dir,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_TEMPLATE_DIR: "",
    PATH: `${this.dir}/bin:${Deno.env.get("PATH")}`,
  };

  constructor(files: Record<string, string>, options?: FinderOptions) {
    this.write(this.dir, { ".gitconfig": "[user]\nname=t\nemail=t@example.com\n[maintenance]\nauto=false\n" });
    this.finder = this.newFinder(this.scratch, options);
    this.write(this.main, files);
    this.sh(this.main, "git init -qb main && git add -A && git commit -qm start");
  }

  newFinder(folder: string, options?: FinderOptions): ConflictFinder {
    return new ConflictFinder(folder, { ...options, env: this.#env });
  }

  /** Runs a script, which must succeed, and gives what it prints. */
  sh(cwd: string, script: string): string {
    const { success, stdout, stderr } = new Deno.Command("sh", {
      args: ["-ec", script],
      cwd,
      env: this.#env,
      clearEnv: true,
    })
      .outputSync();
    if (!success) throw new Error(`${script}: ${new TextDecoder().decode(stderr)}`);
    return new TextDecoder().decode(stdout);
  }

  worktree(name: string, from: string = "main"): string {
    this.sh(this.main, `git worktree add -qb ${name} ../${name} ${from}`);
    return `${this.dir}/${name}`;
  }

  write(root: string, files: Record<string, string>): void {
    for (const [path, text] of Object.entries(files)) {
      Deno.mkdirSync(dirname(`${root}/${path}`), { recursive: true });
      Deno.writeTextFileSync(`${root}/${path}`, text);
    }
  }

  [Symbol.dispose](): void {
    Deno.removeSync(this.dir, { recursive: true });
  }
}

/** A file of numbered lines, some of which may be replaced. */
export function numbered(name: string, replaced: Record<number, string> = {}, count: number = 20): string {
  return Array.from({ length: count }, (_, index) => `${replaced[index + 1] ?? `${name} line ${index + 1}`}\n`).join(
    "",
  );
}
