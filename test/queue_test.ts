import assert from "node:assert/strict";
import * as fc from "fast-check";
import { runQueue, weightOf } from "../scripts/test/queue.ts";
import { parseJunit, summaryOf } from "../scripts/test/report.ts";
import { scenario } from "./support/checks.ts";

Deno.test("the queue runs every file once, and never more than there are cores for", async () => {
  const weights = fc.array(fc.record({ seconds: fc.nat(100), cores: fc.constantFrom(0.5, 1, 2) }), { maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(weights, fc.integer({ min: 1, max: 4 }), async (weights, cores) => {
      const files = weights.map((weight, index) => ({ ...weight, path: `${index}` }));
      let busy = 0;
      const ran = await runQueue(files, {
        cores,
        async run(file) {
          assert.ok((busy += Math.min(file.cores, cores)) <= cores);
          for (let turn = 0; turn < file.seconds; turn++) await Promise.resolve();
          busy -= Math.min(file.cores, cores);
          return file.path;
        },
      });
      assert.deepEqual(ran.sort(), files.map(({ path }) => path).sort());
    }),
    { seed: 1 },
  );
  assert.deepEqual(weightOf("// A remark.\n// Takes about 90 s on 0.5 cores.\nimport"), { seconds: 90, cores: 0.5 });
});

scenario("the summary of a real report counts skipped tests, and names the failed", async (world) => {
  const file = `${world.dir}/sample_test.ts`, report = `${world.dir}/report.xml`;
  Deno.writeTextFileSync(
    file,
    `Deno.test("passes", () => {});
     Deno.test("waits", { ignore: true }, () => {});
     Deno.test('says "<no>"', () => { throw new Error("<testcase <skipped"); });`,
  );
  await world.run([Deno.execPath(), "test", "--no-config", "--no-check", `--junit-path=${report}`, file]);

  const summary = summaryOf([{ path: "sample", seconds: 1, tests: parseJunit(Deno.readTextFileSync(report)) }], 2);

  assert.deepEqual(summary, ["Failed:", '  sample: says "<no>"', "1 skipped, in a run of 2 s", "1 passed, 1 failed"]);
});
