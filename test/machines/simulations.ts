// What a Mac, a sandbox or a container does differently, staged on Linux.
import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { moveBehindLink } from "../support/layout.ts";
import { lines } from "../support/lines.ts";
import { until, type World } from "../support/world.ts";

/** A folder that holds one script, to be put first on a PATH. */
export function folderWith(world: World, name: string, script: string): string {
  const folder = Deno.makeTempDirSync({ dir: world.dir });
  Deno.writeTextFileSync(join(folder, name), script, { mode: 0o755 });
  return folder;
}

/** A folder whose `ps` the system refuses to start, as Seatbelt does. */
export function refusedPs(world: World): string {
  const interpreter = Deno.makeTempFileSync({ dir: world.dir });
  return folderWith(world, "ps", `#!${interpreter}\n`);
}

/** A PATH with all the world's programs but one. */
export function pathWithout(world: World, name: string): string {
  const folder = Deno.makeTempDirSync({ dir: world.dir });
  for (const path of globSync("{/usr/bin,/bin}/{sh,git,ps,cat,sleep,sed}")) {
    const link = join(folder, basename(path));
    if (basename(path) !== name && !existsSync(link)) Deno.symlinkSync(path, link);
  }
  return folder;
}

/** Puts a client's folder, and some files in it, behind links, as a dotfiles manager does. */
export function linkIntoDotfiles(world: World, folder: string, files: string[] = []) {
  moveBehindLink(world, folder);
  for (const path of files.map((file) => join(folder, file))) {
    const target = join(Deno.makeTempDirSync({ dir: world.dir }), basename(path));
    Deno.mkdirSync(dirname(path), { recursive: true });
    if (existsSync(path)) Deno.renameSync(path, target);
    else Deno.writeTextFileSync(target, "");
    Deno.symlinkSync(target, path);
  }
}

/** Namespaces of the test's own, which a sleeping process keeps. */
export class Namespaces {
  private constructor(readonly keeper: Deno.ChildProcess, readonly kinds: string[], readonly world: World) {}

  /** `kinds` are the letters that `unshare` takes. `script` runs in there first. */
  static async make(world: World, kinds: string, script = ":"): Promise<Namespaces> {
    const pids = kinds.includes("p") ? ["-f", "--mount-proc", "--kill-child"] : [];
    const keeper = world.spawn(["unshare", `-r${kinds}`, ...pids, "sh", "-ec", `${script}\necho up; exec sleep 3600`]);
    const errors = new Response(keeper.stderr).text(), output = lines(keeper.stdout);
    if ((await output.next()).done) assert.fail(await errors);
    await Promise.all([output.return(null), keeper.stdin.close()]);
    // c2c tells kinds of container apart by their first program, which is still the shell just after its `echo`.
    const firstProgram = async () => (await world.run(["ps", "-o", "comm=", "--ppid", `${keeper.pid}`])).stdout;
    if (kinds.includes("p")) await until("pid 1 to sleep", async () => await firstProgram() === "sleep\n");
    return new Namespaces(keeper, [...kinds], world);
  }

  /** The words that run a command in there. */
  get prefix(): string[] {
    const { pid } = this.keeper;
    const flags = this.kinds.map((kind) => kind === "p" ? `--pid=/proc/${pid}/ns/pid_for_children` : `-${kind}`);
    return [
      "/usr/bin/nsenter",
      "-t",
      `${pid}`,
      "-U",
      "--preserve-credentials",
      ...flags,
      "/usr/bin/env",
      "-C",
      this.world.home,
    ];
  }

  async stop() {
    this.keeper.kill("SIGKILL");
    await this.keeper.status;
  }
}
