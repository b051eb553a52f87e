import { namesIn } from "../../src/files.ts";

/** The running processes that have a world's HOME. Receivers and daemons are nobody's children. It needs Linux. */
export function processesOf({ home }: { home: string }): { pid: number; command: string }[] {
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
