import assert from "node:assert/strict";
import * as fc from "fast-check";
import { partsOf, piecesOf } from "./_parts.ts";

const RUN = fc.tuple(fc.constantFrom("a", "\n", "😀", "é", " ", "*_["), fc.nat(2500));
const TEXT = fc.array(RUN, { minLength: 1, maxLength: 14 }).map((runs) =>
  runs.map(([unit, count]) => unit.repeat(count + 1)).join("")
);

Deno.test("pieces are whole characters, and join to the text", () => {
  fc.assert(
    fc.property(TEXT, (text) => {
      const pieces = [...piecesOf(text)];
      assert.equal(pieces.join(""), text);
      assert.ok(pieces.every((piece) => piece !== "" && piece.isWellFormed()));
    }),
    { seed: 20, numRuns: 200 },
  );
});

Deno.test("every part fits Telegram's limit, and the quotations are the body or say that there is more", () => {
  fc.assert(
    fc.property(TEXT, TEXT, (heading, body) => {
      const parts = partsOf({ heading, body, id: crypto.randomUUID() });
      assert.ok(parts.every(({ text }) => text.length <= 4096 && text.isWellFormed()));
      const quoted = parts.map(({ text, entities: [, { offset, length }] }) => text.slice(offset, offset + length));
      assert.ok(body.startsWith(quoted.join("")));
      assert.equal(quoted.join("") !== body, /at a terminal: c2c read \S+$/.test(parts.at(-1).text));
    }),
    { seed: 20, numRuns: 200 },
  );
});
