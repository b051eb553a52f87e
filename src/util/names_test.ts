import assert from "node:assert/strict";
import { posix } from "node:path";
import * as fc from "fast-check";
import { UserError } from "./errors.ts";
import { parseSessionId } from "./names.ts";
import { resolve } from "./paths.ts";
import { shellCommand } from "./shell.ts";

const pathLike = fc.string({ unit: fc.constantFrom("a", ".", "..", "/", "-", "\0", "\n", " ", "é") });

Deno.test("a session id is refused, or names a file in its own folder", async () => {
  await fc.assert(
    fc.property(pathLike, (text) => {
      try {
        assert.equal(posix.dirname(posix.resolve("/root", parseSessionId(text))), "/root");
      } catch (error) {
        assert.ok(error instanceof UserError);
      }
    }),
    { seed: 5, numRuns: 1000 },
  );
});

Deno.test("paths resolve as node:path resolves them", async () => {
  await fc.assert(fc.property(pathLike, (path) => resolve("/a/b", path) === posix.resolve("/a/b", path)), {
    seed: 6,
    numRuns: 1000,
  });
});

Deno.test("a shell gets each word back as it was", async () => {
  const word = fc.string({
    unit: fc.constantFrom("a", "'", '"', "$(x)", "`", "\\", " ", "\n", "*", "~", "=", ";", "#"),
  });
  await fc.assert(
    fc.property(fc.array(word, { minLength: 1 }), (words) => {
      const { stdout } = new Deno.Command("sh", { args: ["-c", shellCommand(["printf", "%s\\0", ...words])] })
        .outputSync();
      assert.deepEqual(new TextDecoder().decode(stdout).split("\0").slice(0, -1), words);
    }),
    { seed: 7, numRuns: 50 },
  );
});
