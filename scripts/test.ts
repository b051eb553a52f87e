// Builds c2c and runs the tests: `deno task test [PATH...] [WORDS OF A TEST'S NAME] [--lag=SIDE] [--FLAG=VALUE...]`.
import { existsSync, globSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { loopbackOnly } from "./isolation.ts";
import { SIMULATED_FOLDER } from "./simulated_binary.ts";
import { lag } from "./test/lag.ts";
import { type QueuedFile, runQueue, weightOf } from "./test/queue.ts";
import { countOf, type FileResult, parseJunit, summaryOf, type TestResult } from "./test/report.ts";

interface RunOptions {
  /** The words that start `deno test`. */
  command: string[];
  /** Holds the reports, and the tests' temporary files. */
  folder: string;
  /** Piped output is printed whole at the file's end, so that files which run side by side do not mix. */
  output: Output;
}

interface TestFile extends QueuedFile {
  /** The c2c to test, in place of the usual one. */
  program?: string;
}

type Output = "inherit" | "null" | "piped";

const ALSO_COMPILED = /^\/\/ Runs in the compiled form too\.$/m;
const DENO = Deno.execPath();
const PROGRAM = Deno.env.get("C2C_BIN") ?? "dist/c2c";
const LAG_FLAG = "--lag=";
// Real clients need much memory, and more of them at once would only move the wait to the disk.
const MAX_CORES = 4;

async function succeeds(
  [program, ...args]: string[],
  { output = "inherit", env }: { output?: Output; env?: Record<string, string> } = {},
): Promise<boolean> {
  try {
    const streams = { stdin: "null", stdout: output, stderr: output } as const;
    const result = await new Deno.Command(program!, { args, env, ...streams }).output();
    if (output === "piped") {
      console.log(new TextDecoder().decode(result.stdout) + new TextDecoder().decode(result.stderr));
    }
    return result.success;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return false;
    throw error;
  }
}

/** Gives the words that put a command where only loopback can be reached, so that no real client calls home. */
async function isolation(): Promise<string[]> {
  for (const asRoot of [true, false]) {
    const prefix = loopbackOnly({ asRoot });
    if (await succeeds([...prefix, "true"], { output: "null" })) return prefix;
  }
  console.warn("Cannot make a network namespace with unshare and ip: the tests run with the network in reach");
  return [];
}

function selection(args: string[]): { paths: string[]; flags: string[] } {
  const flags = args.filter((arg) => arg.startsWith("-"));
  const places = args.filter((arg) => /\/|\.ts$/.test(arg) || existsSync(arg)).filter((arg) => !flags.includes(arg));
  const words = args.filter((arg) => !flags.includes(arg) && !places.includes(arg));
  const paths = (places.length > 0 ? places : ["src", "test"]).flatMap((place) =>
    existsSync(place) && Deno.statSync(place).isDirectory ? globSync(join(place, "**/*_test.ts")).sort() : [place]
  );
  return { paths, flags: words.length > 0 ? [...flags, `--filter=${words.join(" ")}`] : flags };
}

async function runFile({ path, program }: TestFile, { command, folder, output }: RunOptions): Promise<FileResult> {
  const report = join(folder, `${crypto.randomUUID()}.xml`);
  const start = performance.now();
  const env = { TMPDIR: join(folder, "t"), ...program && { C2C_BIN: program } };
  const success = await succeeds([...command, `--junit-path=${report}`, path], { output, env });
  const seconds = (performance.now() - start) / 1000;
  const tests = parseJunit(existsSync(report) ? await Deno.readTextFile(report) : "");
  // A file that does not load fails the run without failing any test.
  if (!success && tests.every(({ outcome }) => outcome !== "failed")) tests.push(failure("the file itself"));
  return { path: program ? `${path} (compiled)` : path, seconds, tests };
}

/** A file runs a second time, against the simulated binary, if it says so and the build has one. */
function runsOf(path: string): TestFile[] {
  const source = existsSync(path) ? Deno.readTextFileSync(path) : "", file = { path, ...weightOf(source) };
  const program = resolve(dirname(PROGRAM), SIMULATED_FOLDER, "c2c");
  return ALSO_COMPILED.test(source) && existsSync(program) ? [file, { ...file, program }] : [file];
}

function failure(name: string): TestResult {
  return { name, outcome: "failed", seconds: 0 };
}

async function runTests(args: string[]): Promise<FileResult[]> {
  // Dependencies are fetched first, while there is a network.
  const isBuilt = await succeeds([DENO, "install", "--quiet"]) &&
    (Deno.env.has("C2C_BIN") || await succeeds([DENO, "task", "build"]));
  if (!isBuilt) return [{ path: "scripts/build.ts", seconds: 0, tests: [failure("the build")] }];

  const lagFlag = args.find((arg) => arg.startsWith(LAG_FLAG));
  using _lag = lagFlag === undefined ? undefined : lag(lagFlag.slice(LAG_FLAG.length), PROGRAM);
  const { paths, flags } = selection(args.filter((arg) => arg !== lagFlag));
  const files = paths.flatMap(runsOf);
  const command = [...await isolation(), DENO, "test", "-A", "--no-check", ...flags];
  // Not in TMPDIR, which on a Mac is too long for the sockets below it.
  const folder = await Deno.makeTempDir({ dir: "/tmp", prefix: "c2c" });
  try {
    // On a Mac TMPDIR is behind a link, so here too every test's folder is.
    await Deno.mkdir(join(folder, "r"));
    await Deno.symlink("r", join(folder, "t"));
    const output = files.length > 1 ? "piped" : "inherit";
    const cores = Math.min(navigator.hardwareConcurrency, MAX_CORES);
    return await runQueue(files, { cores, run: (file) => runFile(file, { command, folder, output }) });
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

const results = await runTests(Deno.args);
const [passed, failed] = [countOf(results, "passed"), countOf(results, "failed")];
if (passed + failed === 0) console.error("No test ran: check the paths and words given, and any skipped tests above");
console.log(summaryOf(results, performance.now() / 1000).join("\n"));
Deno.exit(failed === 0 && passed > 0 ? 0 : 1);
