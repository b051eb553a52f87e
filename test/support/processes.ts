import { namesIn } from "../../src/platform/files.ts";

interface Process {
  pid: number;
  command: string;
}

/** The running processes that have a world's HOME. Receivers and daemons are nobody's children. */
export function processesOf({ home }: { home: string }): Process[] {
  return Deno.build.os === "linux" ? fromProcfs(home) : fromPs(home);
}

function fromProcfs(home: string): Process[] {
  return namesIn("/proc").filter((name) => /^\d+$/.test(name)).flatMap((name) => {
    try {
      const words = (file: string) => Deno.readTextFileSync(`/proc/${name}/${file}`).split("\0");
      const isOurs = words("environ").includes(`HOME=${home}`);
      return isOurs ? [{ pid: Number(name), command: words("cmdline").join(" ").trim() }] : [];
    } catch {
      return []; // It has ended, or is another user's.
    }
  });
}

/** The same as a Mac must do it. With `e`, `ps` adds each process's variables to its command. */
export function fromPs(home: string): Process[] {
  const list = (flags: string) => {
    const { stdout } = new Deno.Command("ps", { args: [flags, "-o", "pid=,args="] }).outputSync();
    return [...new TextDecoder().decode(stdout).matchAll(/^ *(\d+) (.*)$/gm)]
      .map(([, pid, command]) => ({ pid: Number(pid), command: command! }));
  };
  const ours = list("axeww").filter(({ command }) => `${command} `.includes(` HOME=${home} `));
  return list("axww").filter(({ pid }) => ours.some((process) => process.pid === pid));
}

/** Kills each process, and says whether there was none. */
export function killAll(processes: readonly { pid: number }[]): boolean {
  for (const { pid } of processes) {
    try {
      Deno.kill(pid, "SIGKILL");
    } catch (error) {
      if (!(error instanceof Deno.errors.NotFound)) throw error;
    }
  }
  return processes.length === 0;
}
