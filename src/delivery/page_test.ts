import assert from "node:assert/strict";
import * as fc from "fast-check";
import { escapeUntrusted } from "../util/escape.ts";
import { outputSize } from "./output_limit.ts";
import { pageOf } from "./page.ts";

Deno.test("pages fit, split no character, and add up to the body", () => {
  const piece = fc.constantFrom("a", "\n", "\r\n", "é", "e\u0301", "語", "🙂", "🇳🇴", "👩‍👩‍👧", "\0", "\ufeff", "<c2c");
  fc.assert(
    fc.property(
      fc.array(piece, { minLength: 1, maxLength: 120, size: "max" }),
      fc.integer({ min: 30, max: 90 }),
      (pieces, limit) => {
        const text = pieces.join(""), body = new TextEncoder().encode(text);
        const boundaries = new Set(Array.from(new Intl.Segmenter().segment(text), ({ index }) => index));
        const fits = (page) => outputSize(escapeUntrusted(page.text)) <= limit;
        let read = "";
        for (let offset = 0; offset < body.length;) {
          const page = pageOf(body, { offset, maxBytes: limit, fits });
          assert.ok(fits(page) && page.end > offset && boundaries.has(read.length));
          read += page.text;
          offset = page.end;
        }
        assert.equal(read, text);
      },
    ),
    { seed: 20_261_231, numRuns: 200 },
  );
});

Deno.test("a page starts at the character that its offset is in, and holds one even if none fits", () => {
  const body = new TextEncoder().encode("a語b");
  assert.deepEqual(pageOf(body, { offset: 2, maxBytes: 0, fits: () => false }), { text: "語", start: 1, end: 4 });
});
