import assert from "node:assert/strict";
import * as fc from "fast-check";
import { blocksOf } from "../../embed/dashboard/blocks.ts";
import { matchesIn, termsIn } from "../../src/util/matches.ts";

Deno.test("fences and diffs are set apart, and a list or a rule is no diff", () => {
  const shape = (text: string) => blocksOf(text).map(({ type, lines }) => `${type}: ${lines.join("|")}`);
  assert.deepEqual(shape("a\r\n```ts\r\nb\r\n```\r\nc"), ["text: a", "code: b", "text: c"]);
  assert.deepEqual(shape("````\n```\nb\n```\n````"), ["code: ```|b|```"]);
  assert.deepEqual(shape("~~~diff\n-a\n+b"), ["diff: -a|+b"]);
  assert.deepEqual(shape("--- a\n+++ b\n@@ -1 +1 @@\n-a\n+b\nOK?"), [
    "diff: --- a|+++ b|@@ -1 +1 @@|-a|+b",
    "text: OK?",
  ]);
  assert.deepEqual(shape("- a\n+ b\n---\n```c```\n```"), ["text: - a|+ b|---|```c```|```"]);
});

Deno.test("no line of a message is lost or moved, but for the fences", () => {
  const line = fc.constantFrom("```", "```diff", "~~~", "--- a", "+++ b", "@@ -1 +1 @@", "diff --git a", "+a", "a", "");
  const unfenced = (lines: string[]) => lines.filter((line) => !/^(```|~~~)/.test(line));
  fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 30 }), (lines) => {
      assert.deepEqual(unfenced(blocksOf(lines.join("\n")).flatMap(({ lines }) => lines)), unfenced(lines));
    }),
    { seed: 19, numRuns: 500 },
  );
});

Deno.test("a match is found as the index finds it", () => {
  const found = (text: string, query: string) =>
    [...matchesIn(text, termsIn(query))].map((range) => text.slice(...range));
  assert.deepEqual(found("Le CAFÉ, décaféiné", "cafe"), ["CAFÉ"]);
  assert.deepEqual(found("a rate, a rate-limiter", '"rate limit"'), ["rate-limiter"]);
  assert.deepEqual(found("src/app.ts (c++)", "app.ts c++ ( *"), ["app.ts", "c"]);
});
