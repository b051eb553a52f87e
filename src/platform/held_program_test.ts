import assert from "node:assert/strict";
import * as fc from "fast-check";
import { holdProgram } from "./held_program.ts";

// The holding shell ends only with this process.
const LEAVES_A_CHILD = { sanitizeResources: false, sanitizeOps: false };

Deno.test("a held program gets each argument as it was given", LEAVES_A_CHILD, async () => {
  const printf = holdProgram(["printf", "[%s]\\n", "fixed"]);
  const word = fc.string({ unit: fc.constantFrom(..."a0 \t'\"\\$`*;>-()é") });
  await fc.assert(
    fc.asyncProperty(fc.array(word, { maxLength: 4 }), async (words) => {
      const output = ["fixed", ...words].map((word) => `[${word}]`).join("\n");
      assert.deepEqual(await printf(words), { code: 0, output });
    }),
    { seed: 1, numRuns: 40 },
  );
});

Deno.test("a held program's failure comes back, and a line break is refused", LEAVES_A_CHILD, async () => {
  const failing = holdProgram(["sh", "-c", "echo 0; echo sorry >&2; exit 3"]);
  await assert.rejects(failing(["one\ntwo"]), /line break/);
  assert.deepEqual(await failing([]), { code: 3, output: "0\nsorry" });
});
