// What a process uses, from Linux's /proc.

/** The processor time of all of a process's threads. */
export function cpuSeconds(pid: number): number {
  const threads = [...Deno.readDirSync(`/proc/${pid}/task`)];
  return threads.reduce(
    (sum, { name }) => sum + parseInt(Deno.readTextFileSync(`/proc/${pid}/task/${name}/schedstat`)),
    0,
  ) / 1e9;
}

/** A process's resident set, or its proportional one, which divides shared pages among their users. */
export function megabytes(pid: number, field: "Rss" | "Pss"): number {
  const totals = Deno.readTextFileSync(`/proc/${pid}/smaps_rollup`);
  return Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(totals)![1]) / 1024;
}
