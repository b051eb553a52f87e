import assert from "node:assert/strict";
import * as fc from "fast-check";
import { boxedDraft, parseScreen } from "./screen.ts";

const box = (...lines: string[]) =>
  ["> an earlier prompt", "╭────╮", ...lines.map((line) => `│ ${line} │`), "╰────╯"].join("\n");
const draftIn = (capture: string) => boxedDraft(parseScreen(capture), ">");

Deno.test("a composer is read without its placeholder, and down to its last line", () => {
  assert.equal(draftIn(box(">")), "");
  assert.equal(draftIn(box("> \x1b[2mType here\x1b[22m")), "");
  assert.equal(draftIn(box("\x1b[2m>\x1b[0m \x1b[3;38;5;8mA suggestion\x1b[0m")), "");
  assert.equal(draftIn(box(">", "  on the second line")), "on the second line");
  assert.equal(draftIn("> a quotation\n$ "), undefined);
});

Deno.test("no colour makes a draft pass for an empty composer", async () => {
  const byte = fc.nat(5);
  const colour = fc.oneof(
    fc.tuple(fc.constantFrom(38, 48), fc.constant(5), byte),
    fc.tuple(fc.constantFrom(38, 48), fc.constant(2), byte, byte, byte),
    fc.tuple(fc.constantFrom(1, 4, 7, 32, 33, 92)),
  );
  await fc.assert(
    fc.property(
      fc.array(colour, { minLength: 1 }),
      (colours) => draftIn(box(`> \x1b[${colours.flat().join(";")}mdraft`)) === "draft",
    ),
    { seed: 8, numRuns: 500 },
  );
});
