import { lines } from "../../src/util/lines.ts";
import { sleep } from "../../src/util/wait.ts";
import { Bus, type Job } from "./bus.ts";
import { addAYear } from "./history.ts";
import { percentile, type Row } from "./report.ts";
import { cpuSeconds, megabytes } from "./usage.ts";

const ROUNDS = 30;
const WARM_UP_ROUNDS = 2;
const SENDS_PAST_THE_CONNECTOR = 20;
// The connector looks at the store twice a second.
const SEND_EVERY_MS = 600;
const LIMIT = 1.2;
const ROOM = "lounge";

/** What everyday commands, and the connector, cost after a year of use, against their cost on an empty store. */
export async function year(c2c: string): Promise<Row[]> {
  await using empty = await Bus.open(c2c), used = await Bus.open(c2c);
  const buses = [empty, used];
  using locks = new DisposableStack();
  for (const bus of buses) {
    for (const member of ["ann", "bob"]) await bus.time(bus.as(member, "rooms", "join", ROOM));
    locks.use(await bus.actAsReceiverOf("bob"));
  }
  {
    using store = used.store();
    addAYear(store, ROOM);
  }

  const samples = buses.map(() => new Map<string, number[]>());
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    const scripts = buses.map((bus) => commandsOf(bus, round));
    for (const name of Object.keys(scripts[0]!)) {
      for (const [at, bus] of buses.entries()) {
        const ms = await bus.time(...scripts[at]![name]!);
        if (round >= 0) samples[at]!.set(name, [...samples[at]!.get(name) ?? [], ms]);
      }
    }
  }
  const rows = [...samples[0]!.keys()]
    .map((name) => compared(name, samples.map((times) => percentile(times.get(name)!, 0.5)), "ms"));
  return [...rows, ...Deno.build.os === "linux" ? await connectorRows(c2c, buses) : []];
}

/** One round of commands, each with something that it must print. */
function commandsOf(bus: Bus, round: number): Record<string, [job: Job, expected?: string]> {
  const newcomer = `new${round}`;
  return {
    send: [bus.as("ann", "send", "bob", "hello"), "ok -> bob"],
    "poll-inbox": [bus.as("bob", "poll-inbox"), "[ann] hello"],
    "send --session": [bus.as("ann", "send", "--session", "hooked", "hello")],
    "a hook with mail": [bus.hook("hooked", "PostToolBatch"), "hello"],
    "a prompt's hook": [bus.hook("quiet", "UserPromptSubmit")],
    ask: [bus.as("ann", "ask", "human", "Ready?")],
    asks: [bus.as("bob", "asks")],
    list: [bus.as("ann", "list"), "bob"],
    statusline: [bus.as("ann", "statusline")],
    status: [bus.as("ann", "status"), "bob"],
    "send-all": [bus.as("ann", "send-all", "hello all"), "bob"],
    "rooms send": [bus.as("ann", "rooms", "send", ROOM, "hello room")],
    history: [bus.as("bob", "history", "--limit", "1"), "hello"],
    jobs: [bus.as("ann", "jobs")],
    "init, for a new agent": [bus.as(newcomer, "init", "--alias", "newcomer", "--room", ROOM)],
    "its first poll": [bus.as(newcomer, "poll-inbox")],
    deregister: [bus.as(newcomer, "deregister", "newcomer")],
    "doctor hooks": [{ command: ["/bin/sh", "-c", '"$0" doctor hooks; true', bus.c2c] }, "claude"],
    doctor: [{ command: ["/bin/sh", "-c", '"$0" doctor; true', bus.c2c] }, "sound"],
  };
}

async function connectorRows(c2c: string, buses: Bus[]): Promise<Row[]> {
  const gateway = buses[0]!.start({ command: [c2c, "relay", "serve", "--listen", "127.0.0.1:0", "--json"] });
  const { url } = JSON.parse((await lines(gateway.stdout).next()).value);
  const pair = (name: string): string[] => [c2c, "relay", "pair", "--relay-url", url, "--name", name, "--json"];
  const { code } = await new Response(buses[0]!.start({ command: pair("empty") }).stdout).json();
  await buses[1]!.time({ command: [...pair("used"), code] });
  await sleep(2000);
  const pids = buses.map((bus) => bus.start({ command: [c2c, "relay", "connect", "--foreground"] }).pid);
  await sleep(5000);
  const before = pids.map(cpuSeconds);
  for (let count = 0; count < SENDS_PAST_THE_CONNECTOR; count++) {
    for (const bus of buses) await bus.time(bus.as("ann", "send", "bob", "hello"));
    await sleep(SEND_EVERY_MS);
  }
  const cpu = pids.map((pid, at) => (cpuSeconds(pid) - before[at]!) * 1000 / SENDS_PAST_THE_CONNECTOR);
  const memory = pids.map((pid) => megabytes(pid, "Rss"));
  for (const bus of buses) await bus.time({ command: [c2c, "relay", "disconnect"] });
  return [compared("connector, CPU for a send", cpu, "ms"), compared("connector, resident", memory, "MB")];
}

function compared(what: string, [empty, used]: number[], unit: string): Row {
  const ratio = used! / empty!, measured = `${used!.toFixed(1)} ${unit}, ${ratio.toFixed(2)} x empty`;
  return { what: `after a year: ${what}`, measured, target: `at most ${LIMIT} x`, met: ratio <= LIMIT };
}
