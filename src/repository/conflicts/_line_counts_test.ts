import assert from "node:assert/strict";
import * as fc from "fast-check";
import { hasLinesOf } from "./_line_counts.ts";

const linesOf = (prefix: string) => fc.uniqueArray(fc.nat(30).map((number) => `${prefix} ${number}`), { maxLength: 6 });

Deno.test("a change is found among other lines, and not once any part of it is undone", () => {
  const parts = [linesOf("kept"), linesOf("removed"), linesOf("added"), linesOf("other")] as const;
  fc.assert(
    fc.property(...parts, (kept, removed, added, other) => {
      const change = { before: [...kept, ...removed].join("\n"), after: [...added, "}", ...kept].join("\n") };
      const isFound = (...lines: string[]) => hasLinesOf([...other, ...lines].join("\n"), change);
      assert.equal(isFound(...kept.slice(1), ...added), removed.length + added.length > 0);
      for (const line of added) assert.ok(!isFound(...kept, ...added.filter((each) => each !== line)));
      for (const line of removed) assert.ok(!isFound(...kept, ...added, line));
    }),
    { seed: 18 },
  );
});
