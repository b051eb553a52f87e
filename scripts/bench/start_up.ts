import { dirname, join } from "node:path";
import { RUN_BUNDLE } from "../../src/platform/launcher_script.ts";
import { SIMULATED_FOLDER, writeSimulatedBinary } from "../simulated_binary.ts";
import { Bus, type Job } from "./bus.ts";
import { percentile, type Row } from "./report.ts";

const ROUNDS = 100;
const WARM_UP_ROUNDS = 5;
const BARE = "bare Deno, an empty program";
const IDLE_HOOK = "a per-tool hook with no mail";
const FLOOR = "bare Deno and one durable commit";
const UNWATCHED = "send to a peer with no receiver";
const ONE_COMMIT = `import { DatabaseSync } from "node:sqlite";
  new DatabaseSync("floor.db").exec(\`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS mail (body); INSERT INTO mail VALUES ('hello')\`);`;

/** Times each command as a new process. All are run in turn, round after round, so that noise hits them alike. */
export function startUp(c2c: string): Promise<Row[]> {
  return timeCommands(c2c, (home) => {
    Deno.writeTextFileSync(join(home, "empty.js"), "");
    return [Deno.execPath(), "run", join(home, "empty.js")];
  });
}

/** The same for the simulated binary. A real one has no script and no preload, so the bare start is given both too. */
export async function simulatedStartUp(c2c: string): Promise<Row[]> {
  const rows = await timeCommands(join(dirname(c2c), SIMULATED_FOLDER, "c2c"), (home) => {
    Deno.mkdirSync(join(home, "bare/lib"), { recursive: true });
    Deno.writeTextFileSync(join(home, "bare/lib/main.js"), "");
    return [writeSimulatedBinary(join(home, "bare"))];
  });
  return rows.filter(({ what }) => what !== FLOOR).map((row) => ({ ...row, what: `simulated: ${row.what}` }));
}

async function timeCommands(c2c: string, makeBare: (home: string) => string[]): Promise<Row[]> {
  await using bus = await Bus.open(c2c);
  const bare = makeBare(bus.home);

  const floor = join(bus.home, "floor.js");
  Deno.writeTextFileSync(floor, ONE_COMMIT);
  // Held here, as bob's receiver would hold them: a real one would wake, and compete for the cores.
  using _lock = await bus.actAsReceiverOf("bob");

  const samples = new Map<string, number[]>();
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    const time = async (name: string, job: Job, expected?: string): Promise<void> => {
      const ms = await bus.time(job, expected);
      if (round >= 0) samples.set(name, [...samples.get(name) ?? [], ms]);
    };
    await time(BARE, { command: bare });
    await time(FLOOR, { command: [Deno.execPath(), ...RUN_BUNDLE, floor] });
    await time(UNWATCHED, bus.as("bob", "send", "ann", "hello"), "ok -> ann");
    await time("send", bus.as("ann", "send", "bob", "hello"), "ok -> bob");
    await time("poll-inbox", bus.as("bob", "poll-inbox"), "[ann] hello");
    await time("whoami", bus.as("bob", "whoami"), "bob");
    await bus.time(bus.as("ann", "send", "--session", "hooked", "hello"));
    await time(IDLE_HOOK, bus.hook("quiet", "PostToolBatch")); // While another peer has mail waiting.
    await time("a hook with mail", bus.hook("hooked", "PostToolBatch"), "hello");
  }

  const median = (name: string): number => percentile(samples.get(name)!, 0.5);
  const row = (what: string, { base, limit, unit }: { base: string; limit: number; unit: string }): Row => {
    const ratio = median(what) / median(base);
    const measured = `${median(what).toFixed(1)} ms, ${ratio.toFixed(2)} x ${unit}`;
    return { what, measured, target: `at most ${limit} x`, met: ratio <= limit };
  };
  const commands = ["send", "poll-inbox", "whoami", "a hook with mail"];
  return [
    { what: BARE, measured: `${median(BARE).toFixed(1)} ms` },
    { ...row(FLOOR, { base: BARE, limit: 0, unit: "bare" }), target: undefined, met: undefined },
    ...[...commands, UNWATCHED].map((name) => row(name, { base: BARE, limit: 1.6, unit: "bare" })),
    row(IDLE_HOOK, { base: BARE, limit: 0.15, unit: "bare" }),
  ];
}
