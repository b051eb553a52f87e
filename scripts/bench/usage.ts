// What a process uses, from Linux's /proc.

/** The processor time of all of a process's threads. */
export function cpuSeconds(pid: number): number {
  const threads = [...Deno.readDirSync(`/proc/${pid}/task`)];
  return threads.reduce(
    (sum, { name }) => sum + parseInt(Deno.readTextFileSync(`/proc/${pid}/task/${name}/schedstat`)),
    0,
  ) / 1e9;
}

/** The processor time of the children that a process has waited for. Linux counts it in hundredths of a second. */
export function childrenCpuSeconds(pid: number): number {
  const fields = Deno.readTextFileSync(`/proc/${pid}/stat`).split(") ").at(-1)!.split(" ");
  return (Number(fields[13]) + Number(fields[14])) / 100;
}

/** A process's resident set, or its proportional one, which divides shared pages among their users. */
export function megabytes(pid: number, field: "Rss" | "Pss"): number {
  const totals = Deno.readTextFileSync(`/proc/${pid}/smaps_rollup`);
  return Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(totals)![1]) / 1024;
}
