import assert from "node:assert/strict";
import { AwakeClock } from "./awake_clock.ts";

Deno.test("AwakeClock counts every second that it is read in, and hardly any of an hour's sleep", () => {
  let time = 0;
  const clock = new AwakeClock(() => time);
  const after = (ms: number) => (time += ms, clock.seconds());

  assert.deepEqual([after(1000), after(1500), after(3_600_000), after(1000)], [1, 2.5, 5.5, 6.5]);
});
