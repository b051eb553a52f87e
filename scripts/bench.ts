// Measures a fresh build, or C2C_BIN. Names of parts may be given to run only those.
// `tokens` and `--peers`, which includes it, install hcom and Repowire, and are run only when asked for.
import { join } from "node:path";
import { peers, tokens, wake } from "./bench/contest.ts";
import { conflicts } from "./bench/conflicts.ts";
import { dashboard } from "./bench/dashboard.ts";
import { idle } from "./bench/idle.ts";
import { latency } from "./bench/latency.ts";
import { load } from "./bench/load.ts";
import { relay } from "./bench/relay.ts";
import { printRow, type Row } from "./bench/report.ts";
import { simulatedStartUp, startUp } from "./bench/start_up.ts";
import { throughput } from "./bench/throughput.ts";
import { year } from "./bench/year.ts";
import { PROJECT, run } from "./run.ts";

const PARTS: Record<string, (c2c: string) => Promise<Row[]>> = {
  "start-up": startUp,
  compiled: simulatedStartUp,
  year,
  latency,
  throughput,
  idle,
  wake,
  load,
  relay,
  dashboard,
  conflicts,
  tokens,
  "--peers": peers,
};
const ONLY_IF_NAMED = ["tokens", "--peers"];

const unknown = Deno.args.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`There is no part "${unknown}": choose from ${Object.keys(PARTS).join(", ")}`);
if (!Deno.env.has("C2C_BIN")) await run(Deno.execPath(), ["task", "build"]);
const c2c = Deno.env.get("C2C_BIN") ?? join(PROJECT, "dist/c2c");

printRow({ what: "WHAT", measured: "MEASURED", target: "TARGET" });
for (
  const name of Deno.args.length > 0 ? Deno.args : Object.keys(PARTS).filter((name) => !ONLY_IF_NAMED.includes(name))
) {
  for (const row of await PARTS[name]!(c2c)) {
    printRow(row);
    if (row.met === false) Deno.exitCode = 1;
  }
}
