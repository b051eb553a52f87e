import { lines } from "../../src/util/lines.ts";
import { sleep } from "../../src/util/wait.ts";
import { Bus, postTo } from "./bus.ts";
import { percentile, type Row } from "./report.ts";

const MESSAGES = 500;

/** From the end of a commit here, until a monitor in another process has printed the message and this one has read it. */
export async function latency(c2c: string): Promise<Row[]> {
  await using bus = await Bus.open(c2c);
  const printed = lines(bus.start(bus.as("bob", "monitor", "--json")).stdout);
  await printed.next();
  using store = bus.store();
  const samples: number[] = [];
  for (let count = 0; count < MESSAGES; count++) {
    await sleep(5); // So that each message finds the receiver asleep.
    let committedAt = 0;
    store.write(() => {
      store.afterCommit(() => committedAt = performance.now());
      postTo(store, "bob");
    });
    if (!(await printed.next()).value?.includes('"hello"')) throw new Error("The monitor did not print the message");
    samples.push(performance.now() - committedAt);
  }
  return ([[50, 5], [99, 25]] as const).map(([rank, limit]) => {
    const ms = percentile(samples, rank / 100);
    return {
      what: `commit to receiver, p${rank}`,
      measured: `${ms.toFixed(1)} ms`,
      target: `at most ${limit} ms`,
      met: ms <= limit,
    };
  });
}
